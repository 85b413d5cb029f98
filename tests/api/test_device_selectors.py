import subprocess
import sys

import pytest

from kueue.api.device_selectors import SelectorError, Unsupported, matches

DEVICE = {
    "name": "gpu-0",
    "attributes": {
        "model": {"string": "A100"},
        "index": {"int": 3},
        "driverVersion": {"version": "1.10.0"},
        "links": {"ints": [1, 2]},
        "bus.io/shared": {"bool": True},
    },
    "capacity": {"memory": {"value": "40Gi"}},
}
OWN, MEMORY = "device.attributes['gpu.io']", "device.capacity['gpu.io'].memory"
TEN = "[0,1,2,3,4,5,6,7,8,9]"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("device.driver == 'gpu.io'", True),
        (f"{OWN}.model == 'H100'", False),
        (f"{OWN}['model'].lowerAscii().matches('^a1.0$') && {OWN}.index in [1, 3]", True),
        ("device.attributes['bus.io'].shared", True),
        ("has(device.attributes['absent.io'].model) || 'model' in device.attributes['absent.io']", False),
        (f"device.driver == 'nic.io' && {OWN}.absent == 1", False),
        (f"{MEMORY}.compareTo(quantity('40960Mi')) == 0 && {MEMORY} == quantity('40Gi')", True),
        (f"{MEMORY}.isGreaterThan(quantity('43G'))", False),
        (f"{MEMORY}.sub(quantity('39Gi')).asInteger() == 1073741824", True),
        (f"{OWN}.driverVersion.isGreaterThan(semver('1.9.0')) && {OWN}.driverVersion.minor() == 10", True),
        ("semver('1.0.0-rc.1').isLessThan(semver('v1', true)) && !isSemver('1') && !isQuantity('x')", True),
        (f"cel.bind(gpu, {OWN}, gpu.index > 2 && gpu.links.exists(link, link < gpu.index))", True),
        (f"{OWN}.links.all(link, link > 1)", False),
        (f"{OWN}.links.includes(2) && !device.allowMultipleAllocations", True),
        (f"{OWN}.?model.orValue('') == 'A100' && {OWN}.?absent.orValue(7) == 7", True),
        (f"{OWN}[?'absent'].hasValue() || {OWN}.links[?2].hasValue() || has({OWN}.?absent.deeper)", False),
        ("device.attributes[?'bus.io'].shared.value() && has(device.?attributes['bus.io'].shared)", True),
        (f"{OWN}.?absent.or({OWN}.?index).value() == 3 && {OWN}.?index != {OWN}.?absent", True),
        ("device.capacity['gpu.io'].?cores.orValue(quantity('0')).isGreaterThan(quantity('1'))", False),
        (f"{OWN}.model.matches('^A.?00$') && size(\"'[?\") == 3", True),
    ],
)
def test_a_selector_reads_a_device_as_kubernetes_describes_it(expression, expected):
    assert matches(expression, "gpu.io", DEVICE) is expected


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (f"{OWN}.absent == 1", "absent"),
        (f"{OWN}.?absent.value()", "no value"),
        (f"{OWN}.model", "neither true nor false"),
        (f"{MEMORY}.isLessThan(semver('1.0.0'))", "overload"),
        (f"({TEN} + {TEN} + {TEN} + {TEN}).exists(n, {OWN}.absent == n)", "absent"),
        (" || ".join([f"{OWN}.absent == 1"] * 40), "overload"),
        (f"{TEN}.all(a, {TEN}.all(b, {TEN}.all(c, {TEN}.all(d, {TEN}.all(e, true)))))", "more than 10000 steps"),
        (f"cel.bind(a, '{'x' * 200}', " + "cel.bind(a, a + a + a, " * 5 + "a == ''" + ")" * 6, "more than 10000 items"),
        ("(" * 2000 + "true" + ")" * 2000, "recursion"),
    ],
    ids=range(9),
)
def test_a_selector_that_fails_or_costs_too_much_says_why(expression, cause):
    with pytest.raises(SelectorError, match=cause):
        matches(expression, "gpu.io", DEVICE)


@pytest.mark.parametrize(("expression", "cause"), [("device.driver ==", "parsed"), ("url('a') == 1", r"url\(\)")])
def test_what_cannot_be_evaluated_is_told_apart(expression, cause):
    with pytest.raises(Unsupported, match=cause):
        matches(expression, "gpu.io", DEVICE)


def test_the_manager_does_not_import_the_library_until_a_selector_is_met():
    script = "import sys, kueue.manager.replica; sys.exit('celpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0

"""Each small language gives a value or its own error, whatever is typed."""

import json
import math
from fractions import Fraction

import click
import orjson
import pytest
import yaml

from kueue import documents, quantity
from kueue.api.config import ConfigError, load
from kueue.api.config.values import parse_duration
from kueue.api.device_selectors import SelectorError, Unsupported, matches
from kueue.cli import flag_values
from kueue.cli.commands.usage import _parse_when
from kueue.kube.auth.credentials import Credentials
from kueue.kube.auth.rest_config import Overrides, find_rest_config
from kueue.kube.auth.untrusted import read_untrusted
from kueue.kube.client import errors
from kueue.objects.times import format_time, parse_time, stored_time
from kueue.selectors import Selector
from tests.support.configuration import config_text, configured
from tests.support.fuzz import Outcomes, chances, damaged_json, damaged_text
from tests.support.kinds import DECLARED

DURATIONS = ["90s", "1h30m", "1.5h", "500ms", "0", "90", "2d"]
TIMES = ["2026-01-01T12:00:00Z", "2026-01-01t12:00:00.5z", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00+01:00"]
KUBECONFIG = {
    "current-context": "a",
    "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a", "namespace": "team"}}],
    "clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1:1", "insecure-skip-tls-verify": True}}],
    "users": [{"name": "a", "user": {"token": "abc", "as": "ada", "as-groups": ["g"], "as-user-extra": {"k": ["v"]}}}],
}


def test_a_quantity_that_is_read_can_be_printed_and_read_again():
    with Outcomes(quantity.QuantityError) as outcomes:
        for chance in chances(3000):
            text, resource = (
                damaged_text(chance, ["500m", "1.5Gi", "2", "1e3", "-.5E", "16Ei"]),
                chance.choice(["cpu", "memory"]),
            )
            with outcomes.of(text):
                amount = quantity.to_amount(resource, text)
                assert 0 <= amount - quantity.parse(text) * (1000 if resource == "cpu" else 1) < 1
                assert (
                    abs(amount) > 1e55 or amount_or_error(resource, quantity.format_amount(resource, amount)) == amount
                )


def amount_or_error(resource, text):
    try:
        return quantity.to_amount(resource, text)
    except quantity.QuantityError as error:
        return error


@pytest.mark.parametrize("text", ["1e100", "9.9e99", "1" + "0" * 63, "123456789e90"])
def test_the_largest_quantities_are_printed_so_that_they_can_be_read(text):
    assert quantity.parse(quantity.format_amount("cpu", quantity.to_amount("cpu", text))) == quantity.parse(text)


def test_a_duration_in_the_configuration_is_seconds_or_refused():
    with Outcomes(ValueError) as outcomes:
        for chance in chances(2000):
            with outcomes.of(text := damaged_text(chance, DURATIONS)):
                try:
                    seconds = parse_duration(text)
                except ValueError as error:
                    assert any(cause in str(error) for cause in ("is not a duration", "negative", "too long"))
                    raise
                assert 0 <= seconds < 1e10
                assert parse_duration(f"{seconds:.9f}s") == pytest.approx(seconds, abs=1e-9)


@pytest.mark.parametrize(
    ("parse", "samples"),
    [
        (lambda text: math.floor(flag_values.parse_duration("--for", text)), DURATIONS),
        (lambda text: format_time(_parse_when("--since", text, 1e9)), [*TIMES, "2026-03-01", "7d"]),
        (lambda text: flag_values.parse_labels("--labels", [text]), ["team=a,tier=b"]),
        (flag_values.parse_taint, ["spot=true:NoSchedule"]),
        (flag_values.parse_toleration, ["spot=true:NoSchedule", ":NoExecute"]),
        (
            lambda text: flag_values.resource_groups(
                flag_values.parse_quotas({"nominal_quota": [text], "borrowing_limit": [], "lending_limit": []})
            ),
            ["spot:cpu=4;memory=1Gi,owned:cpu=500m;memory=2G"],
        ),
    ],
    ids=["duration", "moment", "labels", "taint", "toleration", "quotas"],
)
def test_a_flag_is_read_or_is_a_usage_error(parse, samples):
    with Outcomes(click.UsageError) as outcomes:
        for chance in chances(1000):
            with outcomes.of(text := damaged_text(chance, samples)):
                parse(text)


def test_a_time_is_read_or_refused_and_a_stored_one_is_always_read():
    with Outcomes(ValueError) as outcomes:
        for chance in chances(2000):
            with outcomes.of(text := damaged_text(chance, TIMES)):
                printed = format_time(stored_time(text))
                assert format_time(parse_time(printed)) == printed
                assert parse_time(text) == stored_time(text)
    assert {parse_time(text) for text in ("2026-01-01t12:00:00z", "2026-01-01 12:00", "2026-01-01T13:00+01:00")} == {
        1767268800
    }


def test_a_label_selector_is_refused_by_path_or_means_the_same_when_written_out():
    good = {
        "matchLabels": {"example.com/team": "a"},
        "matchExpressions": [
            {"key": "tier", "operator": "NotIn", "values": ["x"]},
            {"key": "on", "operator": "Exists"},
        ],
    }
    with Outcomes(ConfigError) as outcomes:
        for chance in chances(300):
            with outcomes.of(text := orjson.dumps(damaged_json(chance, good)).decode()):
                selector = configured(f"managedJobsNamespaceSelector: {text}").managed_jobs_namespace_selector
                assert Selector.parse(selector.to_json()) == selector
                assert selector.matches({"tier": "x"}) in (True, False)


def test_a_device_selector_is_true_false_or_refused():
    device = {"attributes": {"model": {"string": "A"}, "v": {"version": "1.2.3"}}, "capacity": {"m": {"value": "4Gi"}}}
    samples = [
        "device.attributes['d'].model.lowerAscii().matches('^a$') && 3 in [1, 3]",
        "device.capacity['d'].m.compareTo(quantity('1Gi')) >= 0 || 1 / 0 == 1u",
        "device.attributes['d'].?v.orValue(semver('1.0.0')).isGreaterThan(semver('1.1.0'))",
        "cel.bind(a, device.attributes['d'], has(a.model) && [1, 2].exists(x, x > 1.5))",
        "{'a': b'x'}.all(k, size(k) == 1) ? duration('1h') > duration('1s') : timestamp('2026-01-01T00:00Z') != 0",
    ]
    with Outcomes(Unsupported, SelectorError) as outcomes:
        for chance in chances(400):
            with outcomes.of(text := damaged_text(chance, samples)):
                assert matches(text, "d", device) in (True, False)


@pytest.mark.parametrize("text", ["cel.bind(1, 2, true)", "[1].all(1, true)", "[1].map(1, 2) == []"])
def test_a_macro_needs_a_variable(text):
    with pytest.raises(SelectorError, match="name of a variable"):
        matches(text, "d", {})


def test_yaml_is_refused_or_is_json_that_survives_being_written_out():
    samples = [
        "a: &x {b: [1, 0x1f, 1e3, .5, yes, ~], 'c': \"\\u00e9\"}\nd:\n  <<: *x\n  e: |\n    text\n---\nf: !!str 1\n",
        '{"a": ["\\ud83d\\ude00", 1.5e3, null],\t"b": {"c": "\\\\"}}',
    ]
    limits = documents.DocumentLimits(100_000, 1000)
    with Outcomes(documents.DocumentError) as outcomes:
        for chance in chances(1500):
            with outcomes.of(text := damaged_text(chance, samples)):
                for document in documents.read(text.encode(), limits):
                    assert orjson.loads(orjson.dumps(document.value)) == document.value
                    assert (
                        documents.read(json.dumps({"a": document.value}).encode(), limits)[0].value["a"]
                        == document.value
                    )


def test_what_the_command_line_prints_as_yaml_is_read_back_the_same():
    for chance in chances(200):
        value = {"a": damaged_text(chance, ["yes", "0x1f", "1:30", "plain text", "~"])}
        assert documents.read(documents.dump(value).encode(), documents.DocumentLimits(100_000, 10))[0].value == value


def test_a_declared_kind_is_read_or_refused():
    text = config_text(yaml.safe_dump({"integrations": DECLARED}))
    with Outcomes(ConfigError) as outcomes:
        for chance in chances(300):
            with outcomes.of(damaged := damaged_text(chance, [text])):
                load(damaged.encode())


async def test_a_kubeconfig_gives_an_identity_or_its_cause(tmp_path, monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.setattr("ssl.SSLContext.load_default_certs", lambda _: None)  # It is slow.
    with Outcomes(errors.KubeconfigError) as outcomes:
        for chance in chances(500):
            data = orjson.dumps(damaged_json(chance, KUBECONFIG))
            (tmp_path / "config").write_bytes(data)
            with outcomes.of(data):
                await Credentials(find_rest_config(tmp_path / "config", None, Overrides())).current()
            with outcomes.of(data):
                await Credentials(read_untrusted(data, ["UnverifiedTLS"])).current()


def test_a_built_in_kinds_quantity_past_our_range_counts_as_the_largest():
    assert [quantity.parse_capped(each) for each in ("500m", "1e999", "1" * 70)] == [Fraction(1, 2), 10**100, 10**100]

import pytest

from kueue.selectors import Placement, Selector, Taint, Toleration


def term(*expressions):
    return {
        "matchExpressions": [
            {"key": key, "operator": operator, "values": values} for key, operator, *values in expressions
        ]
    }


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        ({}, True),
        ({"matchLabels": {"team": "a"}}, True),
        ({"matchLabels": {"team": "a", "tier": "gold"}}, False),
        (term(("team", "NotIn", "a", "b")), False),
        (term(("tier", "NotIn", "gold")), True),
        (term(("team", "Exists"), ("tier", "DoesNotExist")), True),
        (term(("gpus", "Gt", "3"), ("gpus", "Lt", "10")), True),
        (term(("team", "Gt", "3")), False),
        (term(("team", "Resembles", "a")), False),
    ],
)
def test_label_selectors(selector, matches):
    parsed = Selector.parse(selector)
    assert parsed.matches({"team": "a", "gpus": "8"}) is matches
    assert Selector.parse(parsed.to_json()) == parsed


@pytest.mark.parametrize(
    ("toleration", "tolerates"),
    [
        ({"operator": "Exists"}, True),
        ({"key": "spot", "value": "yes"}, True),
        ({"key": "spot"}, False),
        ({"key": "spot", "operator": "Exists", "effect": "NoExecute"}, False),
        ({"key": "other", "operator": "Exists"}, False),
    ],
)
def test_tolerations(toleration, tolerates):
    assert Toleration.parse(toleration).tolerates(Taint("spot", "yes", "NoSchedule")) is tolerates


def test_only_repelling_taints_count_and_a_flavor_may_tolerate_its_own():
    soft, hard = Taint("soft", effect="PreferNoSchedule"), Taint("hard", effect="NoExecute")
    assert Placement().untolerated([soft, hard]) == hard
    assert Placement().untolerated([soft, hard], [Toleration("hard", "Exists")]) is None


def requiring(*terms):
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    }


@pytest.mark.parametrize(
    ("pod_spec", "allowed"),
    [
        ({"nodeSelector": {"arch": "arm", "zone": "a"}}, True),
        ({"nodeSelector": {"arch": "x86"}}, False),
        (requiring(term(("arch", "In", "x86"))), False),
        (requiring(term(("arch", "In", "x86")), term(("arch", "In", "arm"))), True),
        (requiring(term(("arch", "In", "x86")), term(("zone", "In", "a"))), True),
        (requiring(term(("arch", "In", "x86"), ("zone", "In", "a"))), False),
    ],
)
def test_a_flavor_is_compared_only_on_its_own_keys(pod_spec, allowed):
    assert Placement.parse(pod_spec).allows_flavor({"arch": "arm"}) is allowed

"""The manager and a platform that edits every webhook, as AKS does, share the selectors without undoing each other."""

import pytest

from kueue.install.naming import Install
from kueue.install.selector_terms import with_managed_namespaces, with_webhooks
from kueue.install.webhooks import custom_entries
from kueue.objects import Resource
from kueue.objects.patches import clone
from kueue.selectors import Selector

EMPTY = {"metadata": {"name": "unlabelled"}}
PLATFORM_TERMS = [
    {"key": "control-plane", "operator": "NotIn", "values": ["true"]},
    {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-node-lease"]},
]


def webhooks(*namespaces):
    term = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": list(namespaces)}
    return [{"name": "mjob.kb.io", "namespaceSelector": {"matchExpressions": [term]}, "objectSelector": {}}]


def terms(entries, field="namespaceSelector"):
    return entries[0][field].setdefault("matchExpressions", [])


@pytest.mark.parametrize("field", ["namespaceSelector", "objectSelector"])
@pytest.mark.parametrize("position", [0, 1])
def test_terms_and_labels_that_others_add_need_no_write(field, position):
    stored = with_webhooks(EMPTY, webhooks("a"))
    terms(stored["webhooks"], field)[position:position] = PLATFORM_TERMS
    stored["webhooks"][0][field]["matchLabels"] = {"tier": "user"}
    assert with_webhooks(clone(stored), webhooks("a")) == stored


def test_our_old_term_is_replaced_and_those_of_others_stay():
    stored = with_webhooks(EMPTY, webhooks("a"))
    terms(stored["webhooks"]).extend(PLATFORM_TERMS)
    assert terms(with_webhooks(stored, webhooks("a", "b"))["webhooks"]) == PLATFORM_TERMS + terms(webhooks("a", "b"))


def test_a_term_of_ours_that_was_removed_comes_back():
    stored = with_webhooks(EMPTY, webhooks("a"))
    terms(stored["webhooks"]).clear()
    assert with_webhooks(stored, webhooks("a"))["webhooks"] == webhooks("a")


def test_the_terms_of_a_release_that_kept_no_record_are_replaced():
    assert with_webhooks(EMPTY | {"webhooks": webhooks("a")}, webhooks("b"))["webhooks"] == webhooks("b")


def test_with_no_webhooks_nothing_is_left():
    assert with_webhooks(with_webhooks(EMPTY, webhooks("a")), []) == EMPTY


def test_the_webhooks_of_a_declared_kind_are_called_only_in_managed_namespaces():
    kind, managed = Resource("example.com", "v1", "runs", "Run"), Selector.parse({"matchLabels": {"batch": "on"}})
    entries = custom_entries("validate", Install("kueue", "queues"), {"service": {}}, [kind], managed, None)
    assert len(entries) == 2
    for selector in (Selector.parse(entry["namespaceSelector"]) for entry in entries):
        assert selector.matches({"batch": "on"})
        assert not selector.matches({})
        assert not selector.matches({"batch": "on", "kubernetes.io/metadata.name": "queues"})


def following(configuration, selector):
    return with_managed_namespaces(configuration, {"mjob.kb.io"}, Selector.parse(selector))


def test_the_job_webhooks_follow_the_managed_namespaces_and_keep_the_terms_that_were_installed():
    installed = EMPTY | {"webhooks": [*webhooks("a"), {"name": "mcohort.kb.io", "namespaceSelector": {}}]}
    first = following(installed, {"matchExpressions": PLATFORM_TERMS[:1]})
    second = following(first, {"matchExpressions": PLATFORM_TERMS[1:]})
    assert terms(first["webhooks"]) == terms(webhooks("a")) + PLATFORM_TERMS[:1]
    assert terms(second["webhooks"]) == terms(webhooks("a")) + PLATFORM_TERMS[1:]
    assert second["webhooks"][1] == installed["webhooks"][1]
    assert following(second, {"matchExpressions": PLATFORM_TERMS[1:]}) == second
    assert following(second, {}) == installed


def test_a_selector_that_was_installed_with_the_managed_namespaces_needs_no_write():
    selector = {"matchLabels": {"batch": "on"}, "matchExpressions": PLATFORM_TERMS}
    installed = EMPTY | {"webhooks": [{"name": "mjob.kb.io", "namespaceSelector": selector}]}
    assert following(installed, selector) == installed

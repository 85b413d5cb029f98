"""This module lets the manager share the selectors of a webhook configuration with other controllers.

Some platforms edit every webhook in the cluster. AKS, for example, adds terms to each `namespaceSelector` that
exempt its own namespaces, and adds them again whenever they are removed. A selector is an atomic field, so
server-side apply cannot divide it between two writers. The manager therefore records in an annotation which terms
it wrote, and only ever adds or removes those.
"""

import hashlib
from collections.abc import Collection, Iterator

import orjson

from kueue.objects import Json, annotations_of, dig
from kueue.objects.patches import clone
from kueue.selectors import Selector

# It holds digests and not the terms, because one term can list thousands of namespaces.
OWN_TERMS = "kueue-py.io/own-selector-terms"

_SELECTORS = ("namespaceSelector", "objectSelector")


def with_webhooks(configuration: Json, webhooks: list[Json]) -> Json:
    """Return the stored configuration with these webhooks, which keep the selector terms that others have added."""
    stored = {webhook["name"]: webhook for webhook in configuration.get("webhooks") or ()}
    annotations = dict(annotations_of(configuration))
    # Without the annotation every term counts as ours. If one was not, its author adds it once more and it then stays.
    record = annotations.pop(OWN_TERMS, None)
    written_before = set(_digests(stored.values()) if record is None else record.split())
    if webhooks:
        annotations[OWN_TERMS] = " ".join(_digests(webhooks))

    result = {**configuration, "metadata": {**configuration["metadata"], "annotations": annotations}}
    result["webhooks"] = [
        webhook | {field: _merged(webhook, stored.get(webhook["name"]), field, written_before) for field in _SELECTORS}
        for webhook in webhooks
    ]
    # The API server stores no empty list or map, so the result compares equal to what it returns.
    if not annotations:
        del result["metadata"]["annotations"]
    if not webhooks:
        del result["webhooks"]
    return result


def with_managed_namespaces(configuration: Json, webhook_names: Collection[str], managed: Selector) -> Json:
    """Return a configuration that an installer wrote, with the named webhooks narrowed to the managed namespaces.

    Only the terms that a selector lacks are added and recorded, so one that was installed complete is not changed.
    """
    result = clone(configuration)
    annotations = result["metadata"].pop("annotations", {})
    written_before, written = annotations.pop(OWN_TERMS, "").split(), []
    for webhook in (each for each in result.get("webhooks") or () if each["name"] in webhook_names):
        selector, stored = webhook.get("namespaceSelector") or {}, _terms(webhook, "namespaceSelector")
        theirs = [term for term in stored if _digest(webhook, term) not in written_before]
        present = Selector.parse(selector | {"matchExpressions": theirs}).requirements
        ours = [each.to_json() for each in managed.requirements if each not in present]
        kept = [term for term in stored if term in theirs or term in ours]
        selector |= {"matchExpressions": kept + [term for term in ours if term not in kept]}
        webhook["namespaceSelector"] = {name: value for name, value in selector.items() if value}
        written += [_digest(webhook, term) for term in ours]
    if written:
        annotations[OWN_TERMS] = " ".join(written)
    if annotations:
        result["metadata"]["annotations"] = annotations
    return result


def _merged(wanted: Json, stored: Json | None, field: str, written_before: Collection[str]) -> Json:
    """Merge our terms into a stored selector, whose terms keep their order.

    The manager writes no `matchLabels`, so any that are there belong to others and are kept.
    """
    ours = _terms(wanted, field)
    kept = [term for term in _terms(stored, field) if term in ours or _digest(wanted, term) not in written_before]
    terms = kept + [term for term in ours if term not in kept]
    selector = {"matchLabels": dig(stored, field, "matchLabels"), "matchExpressions": terms}
    return {name: value for name, value in selector.items() if value}


def _terms(webhook: Json | None, field: str) -> list[Json]:
    return dig(webhook, field, "matchExpressions") or []


def _digests(webhooks: Collection[Json]) -> Iterator[str]:
    return (_digest(webhook, term) for webhook in webhooks for field in _SELECTORS for term in _terms(webhook, field))


def _digest(webhook: Json, term: Json) -> str:
    content = orjson.dumps([webhook["name"], term], option=orjson.OPT_SORT_KEYS)
    return hashlib.blake2b(content, digest_size=6).hexdigest()

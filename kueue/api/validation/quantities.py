"""This module finds the quantities in an object, and validates them.

It runs before the API server has checked the schema, so it skips any part that has the wrong type.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kueue import quantity
from kueue.api.validation.field_errors import Errors, FieldError
from kueue.objects import Json, dig


class QuantityField(NamedTuple):
    """This locates one quantity in an object. Its value is `holder[key]`, and `path` names it in messages."""

    path: str
    holder: Json
    key: str


def spec_quantities(obj: Json) -> Iterator[QuantityField]:
    spec = obj.get("spec")
    for path, pod_set in _entries(spec, "podSets", "spec"):
        yield from pod_quantities(dig(pod_set, "template", "spec"), f"{path}.template.spec")
    for group_path, group in _entries(spec, "resourceGroups", "spec"):
        for flavor_path, flavor in _entries(group, "flavors", group_path):
            for path, quota in _entries(flavor, "resources", flavor_path):
                yield from _fields(quota, path, "nominalQuota", "borrowingLimit", "lendingLimit")
    yield from _fields(dig(spec, "fairSharing"), "spec.fairSharing", "weight")


def status_quantities(status: Json) -> Iterator[QuantityField]:
    for path, assignment in _entries(status.get("admission"), "podSetAssignments", "status.admission"):
        yield from _resource_list(assignment, "resourceUsage", path)
    for path, request in _entries(status, "resourceRequests", "status"):
        yield from _resource_list(request, "resources", path)


def pod_quantities(pod: object, pod_path: str) -> Iterator[QuantityField]:
    holders = (*_entries(pod, "initContainers", pod_path), *_entries(pod, "containers", pod_path), (pod_path, pod))
    for path, holder in holders:
        if resources := dig(holder, "resources"):
            yield from _resource_list(resources, "requests", f"{path}.resources")
            yield from _resource_list(resources, "limits", f"{path}.resources")
    yield from _resource_list(pod, "overhead", pod_path)


def spelling_errors(quantities: Iterable[QuantityField]) -> Errors:
    for path, holder, key in quantities:
        try:
            quantity.parse(holder[key])
        except quantity.QuantityError as error:
            yield FieldError(path, str(error))


def amount_errors(quantities: Iterable[QuantityField]) -> Errors:
    for path, holder, key in quantities:
        yield from list(spelling_errors([QuantityField(path, holder, key)])) or negative_errors(holder[key], path)


def negative_errors(value: quantity.Spelling, path: str) -> Errors:
    if quantity.parse(value).numerator < 0:
        yield FieldError(path, f"{value} is negative")


def _entries(parent: object, key: str, path: str) -> list[tuple[str, object]]:
    entries = dig(parent, key)
    return [(f"{path}.{key}[{i}]", entry) for i, entry in enumerate(entries)] if isinstance(entries, list) else []


def _fields(holder: object, path: str, *keys: str) -> list[QuantityField]:
    if not isinstance(holder, dict):
        return []
    return [QuantityField(f"{path}.{key}", holder, key) for key in keys if holder.get(key) is not None]


def _resource_list(parent: object, key: str, path: str) -> list[QuantityField]:
    amounts = dig(parent, key)
    if not isinstance(amounts, dict):
        return []
    return [QuantityField(f"{path}.{key}[{name}]", amounts, name) for name in amounts]

"""This module computes and applies JSON merge patches, so that a controller can edit a copy and send the difference."""

from typing import TypeVar, cast

import orjson

from kueue.objects.meta import Json

_T = TypeVar("_T")


def clone(value: _T) -> _T:
    """Return a deep copy of a JSON value. This is many times faster than `copy.deepcopy`."""
    return cast(_T, orjson.loads(orjson.dumps(value)))


def merge_diff(before: Json, after: Json) -> Json:
    """Return the smallest JSON merge patch that turns `before` into `after`."""
    patch: Json = dict.fromkeys(name for name in before if name not in after)
    for name, value in after.items():
        old = before.get(name)
        if old != value:
            patch[name] = merge_diff(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return patch


def merged(base: Json, patch: Json) -> Json:
    """Return `base` with a JSON merge patch applied."""
    result = dict(base)
    for name, value in patch.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, dict):
            result[name] = merged(old if isinstance(old := result.get(name), dict) else {}, value)
        else:
            result[name] = value
    return result


def fenced_diff(before: Json, after: Json) -> Json:
    """Return the merge patch with the `resourceVersion` of `before`, so that it fails if the object has changed."""
    patch = merge_diff(before, after)
    patch["metadata"] = {**patch.get("metadata", {}), "resourceVersion": before["metadata"]["resourceVersion"]}
    return patch

"""This module names the parts of a pod template that hold a placement, and has the helpers that edit them.

A placement is what an admission adds to a template: a node selector, tolerations, scheduling gates, labels and
annotations. `kueue.jobs.placement` writes it, and each adapter stores it where its kind keeps such fields.
"""

from typing import Any

from kueue.api import names
from kueue.objects import Json, annotations_of, dig

# These are the fields of a pod template that an admission writes to.
PLACED_MAPS = (("metadata", "labels"), ("metadata", "annotations"), ("spec", "nodeSelector"))
PLACED_LISTS = (("spec", "tolerations"), ("spec", "schedulingGates"))


def put(obj: Json, path: tuple[str, ...], value: Any) -> None:
    for step in path[:-1]:
        if not isinstance(obj.get(step), dict):
            obj[step] = {}
        obj = obj[step]
    obj[path[-1]] = value


def put_or_drop(obj: Json, path: tuple[str, ...], value: Any) -> None:
    """Set a field, or remove it if the value is empty."""
    if value:
        put(obj, path, value)
    elif isinstance(parent := dig(obj, *path[:-1]), dict):
        parent.pop(path[-1], None)


def is_placed(template: Json) -> bool:
    return names.WORKLOAD in annotations_of(template)


def new_entries(present: Json | None, base: Json | None) -> Json:
    return {key: value for key, value in (present or {}).items() if (base or {}).get(key) != value}

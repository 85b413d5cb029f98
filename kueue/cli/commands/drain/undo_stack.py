"""This module sets and undoes a drain in an object's annotations.

Each drain pushes the settings that it replaces onto a stack, in another annotation, and `--undo` pops them.
"""

import contextlib
import json

import click

from kueue.api import names, policies
from kueue.objects import Json, annotations_of
from kueue.objects.times import format_time

MOST_KEPT = 20
_SETTINGS = (names.DRAIN_BY, names.DRAIN_EVICTS)
# An entry of the stack holds earlier annotations. None means that the drain created the Cohort object.
Earlier = dict[str, str] | None


def drained(obj: Json, by: float, now: float, *, evicts: bool, exists: bool = True) -> Json:
    """Return the object with the drain set. Repeating a drain changes nothing, so that one undo is enough."""
    present, policy = _settings(obj), policies.read(obj)
    same_time = policy.drain_by is not None and max(policy.drain_by, now) == max(by, now)
    if same_time and policy.drain_evicts == evicts:
        return obj
    stack: list[Earlier] = _stack(obj) if exists else [None]
    if present:
        stack = [*stack[:1], *stack[1:][2 - MOST_KEPT :], present]
    elif stack[:1] != [None]:
        stack = [{}]
    settings = {names.DRAIN_BY: format_time(by), **({} if evicts else {names.DRAIN_EVICTS: "false"})}
    return _with(obj, settings, stack if present else stack[:1])


def undone(obj: Json) -> Json | None:
    """Return the object without its last drain, or None if the drain created it and it is still empty."""
    *stack, earlier = _stack(obj) or [{}]
    restored = _with(obj, earlier or {}, stack) if _settings(obj) else _with(obj, {}, [])
    is_bare = not (obj.get("spec") or annotations_of(restored) or obj["metadata"].get("labels"))
    return None if earlier is None and is_bare else restored


def _settings(obj: Json) -> dict[str, str]:
    return {name: value for name, value in annotations_of(obj).items() if name in _SETTINGS}


def _with(obj: Json, settings: dict[str, str], stack: list[Earlier]) -> Json:
    kept = {name: value for name, value in annotations_of(obj).items() if name not in (*_SETTINGS, names.DRAIN_UNDO)}
    annotations = kept | settings | ({names.DRAIN_UNDO: json.dumps(stack)} if stack else {})
    return (
        obj
        if annotations == annotations_of(obj)
        else obj | {"metadata": obj["metadata"] | {"annotations": annotations}}
    )


def _stack(obj: Json) -> list[Earlier]:
    with contextlib.suppress(ValueError, RecursionError):
        stack = json.loads(annotations_of(obj).get(names.DRAIN_UNDO, "[]"))
        if isinstance(stack, list) and all(each is None or _is_settings(each) for each in stack):
            return stack
    where = f"{obj['kind']} {obj['metadata']['name']}"
    raise click.ClickException(f"{where}: its annotation {names.DRAIN_UNDO} is damaged; remove it, and try again")


def _is_settings(entry: object) -> bool:
    return isinstance(entry, dict) and all(name in _SETTINGS and isinstance(text, str) for name, text in entry.items())

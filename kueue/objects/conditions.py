"""This module reads and edits an object's `status.conditions`."""

from kueue.objects.meta import Json
from kueue.objects.times import format_time

MAX_MESSAGE = 32768


def conditions_of(obj: Json) -> list[Json]:
    return (obj.get("status") or {}).get("conditions") or []


def find_condition(obj: Json, kind: str) -> Json | None:
    for condition in conditions_of(obj):
        if condition.get("type") == kind:
            return condition
    return None


def is_true(obj: Json, kind: str) -> bool:
    # This is one of the manager's hottest functions, so the search is inlined.
    for condition in (obj.get("status") or {}).get("conditions") or ():
        if condition.get("type") == kind:
            return bool(condition.get("status") == "True")
    return False


def set_condition(obj: Json, kind: str, holds: bool, reason: str, message: str, now: float) -> None:
    """Set the condition in place. Its `lastTransitionTime` changes only when its status does."""
    status = "True" if holds else "False"
    condition = find_condition(obj, kind)
    if condition is None:
        condition = {"type": kind}
        obj["status"] = {**(obj.get("status") or {}), "conditions": [*conditions_of(obj), condition]}
    if condition.get("status") != status:
        condition["lastTransitionTime"] = format_time(now)
    condition.update(status=status, reason=reason, message=message[:MAX_MESSAGE])
    if generation := obj["metadata"].get("generation"):
        condition["observedGeneration"] = generation


def remove_condition(obj: Json, kind: str) -> None:
    if find_condition(obj, kind) is not None:
        obj["status"]["conditions"] = [condition for condition in conditions_of(obj) if condition["type"] != kind]

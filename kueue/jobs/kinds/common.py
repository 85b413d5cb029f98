"""What several kinds do alike."""

from collections.abc import Callable
from typing import Any

from kueue.api import names
from kueue.jobs.adapter import Adapter, Outcome
from kueue.objects import Json, Resource, annotations_of, dig
from kueue.objects.conditions import find_condition

PLACED_MAPS = (("metadata", "labels"), ("metadata", "annotations"), ("spec", "nodeSelector"))
PLACED_LISTS = (("spec", "tolerations"), ("spec", "schedulingGates"))


class SuspendFieldAdapter(Adapter):
    """A kind that is suspended by one boolean."""

    suspend_path: tuple[str, ...] = ("spec", "suspend")

    def is_suspended(self, job: Json) -> bool:
        return dig(job, *self.suspend_path) is True

    def set_suspended(self, job: Json, suspended: bool) -> None:
        put(job, self.suspend_path, suspended)


class DependentAdapter(SuspendFieldAdapter):
    """A kind whose Pods depend on a second object. The manager caches the kinds that `frameworks.READS` lists."""

    def __init__(self, cached: Callable[[Resource, str], Json | None]) -> None:
        self._cached = cached

    def reference(self, job: Json) -> tuple[Resource, str] | None:
        """The kind and key of that object."""
        raise NotImplementedError

    def referent(self, job: Json) -> Json | None:
        reference = self.reference(job)
        return None if reference is None else self._cached(*reference)


def put(obj: Json, path: tuple[str, ...], value: Any) -> None:
    for step in path[:-1]:
        if not isinstance(obj.get(step), dict):
            obj[step] = {}
        obj = obj[step]
    obj[path[-1]] = value


def put_or_drop(obj: Json, path: tuple[str, ...], value: Any) -> None:
    """An empty value leaves no field behind."""
    if value:
        put(obj, path, value)
    elif isinstance(parent := dig(obj, *path[:-1]), dict):
        parent.pop(path[-1], None)


def or_default(value: int | None, default: int) -> int:
    return default if value is None else value


def outcome_by_conditions(job: Json, success: str, failure: str = "Failed") -> Outcome | None:
    for kind in (success, failure):
        if (condition := find_condition(job, kind)) and condition.get("status") == "True":
            return Outcome(kind == success, condition.get("message", ""))
    return None


def is_placed(template: Json) -> bool:
    return names.WORKLOAD in annotations_of(template)


def new_entries(present: Json | None, base: Json | None) -> Json:
    return {key: value for key, value in (present or {}).items() if (base or {}).get(key) != value}

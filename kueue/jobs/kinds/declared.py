"""This module adapts a custom kind that the configuration describes with JMESPath expressions."""

from collections.abc import Iterator
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from kueue.api.config.sections.custom_frameworks import CustomFramework, DeclaredPodSet
from kueue.jobs.adapter import Outcome, PodSet, Unreadable
from kueue.jobs.kinds.common import SuspendFieldAdapter
from kueue.objects import Json


class Declared(SuspendFieldAdapter):
    def __init__(self, declaration: CustomFramework) -> None:
        self.resource = declaration.resource
        self.suspend_path = tuple(declaration.suspend.split("."))
        self._declaration = declaration

    def pod_sets(self, job: Json) -> list[PodSet]:
        return [pod_set for declared in self._declaration.pod_sets for pod_set in _pod_sets(declared, job)]

    def outcome(self, job: Json) -> Outcome | None:
        if _holds(self._declaration.succeeded, job):
            return Outcome(succeeded=True)
        return Outcome(succeeded=False) if _holds(self._declaration.failed, job) else None

    def is_active(self, job: Json) -> bool:
        return _holds(self._declaration.active, job)

    def pods_ready(self, job: Json) -> bool:
        return not self._declaration.ready or _holds(self._declaration.ready, job)


def _pod_sets(declared: DeclaredPodSet, job: Json) -> Iterator[PodSet]:
    holders = (_search(declared.for_each, job) or []) if declared.for_each else [job]
    if not isinstance(holders, list):
        raise Unreadable(declared.for_each, "must be a list")
    for holder in holders:
        if (template := _search(declared.template, holder)) is None and declared.optional:
            continue
        name = declared.name or _search(declared.name_from, holder)
        count = _search(declared.count, holder)
        if not isinstance(template, dict):
            raise Unreadable(declared.template, "must be a pod template")
        if not isinstance(name, str):
            raise Unreadable(declared.name_from, "must be a pod set's name")
        if count is not None and type(count) is not int:
            raise Unreadable(declared.count, "must be a whole number")
        yield PodSet(name.lower(), template, 1 if count is None else count)


def _holds(expression: str, job: Json) -> bool:
    return bool(_search(expression, job))


def _search(expression: str, obj: Any) -> Any:
    """A field that is absent, or of a type that the expression cannot take, gives None."""
    try:
        return jmespath.search(expression, obj) if expression else None
    except (JMESPathError, TypeError):
        return None

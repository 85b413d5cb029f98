"""This module refuses a Cohort that would make its hierarchy too deep to schedule."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from kueue.api.validation import FieldError
from kueue.lifecycle.queues import Cohort
from kueue.objects import Json
from kueue.scheduler import MOST_COHORT_LEVELS


def errors(cohorts: Mapping[str, Json], cohort: Json, old: Json | None) -> Iterator[FieldError]:
    name, parent = cohort["metadata"].get("name"), _parent(cohort)
    if not parent or parent == _parent(old):
        return
    path = {name}
    while parent and parent not in path:
        path.add(parent)
        parent = _parent(cohorts.get(parent))
    children = defaultdict(list)
    for other in cohorts.keys() - path:  # With these left out, no cycle can be reached from it.
        children[_parent(cohorts[other])].append(other)
    levels, below = len(path), children.get(name, []) if name else []
    while below:
        levels, below = levels + 1, [child for each in below for child in children[each]]
    if levels > MOST_COHORT_LEVELS:
        message = f"the tree would have more levels of cohorts than the limit of {MOST_COHORT_LEVELS}"
        yield FieldError("spec.parentName", message)


def _parent(cohort: Json | None) -> str:
    return Cohort(cohort or {}).parent or ""

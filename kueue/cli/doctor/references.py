"""Queues and cohorts that name an object which does not exist, when another has nearly that name.

The webhooks cannot make these suggestions, because they answer anyone. `doctor` runs with an administrator's rights.
"""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping

from kueue.api.resources import ADMISSION_CHECKS, CLUSTER_QUEUES, COHORTS, LOCAL_QUEUES, RESOURCE_FLAVORS
from kueue.cli.client.session import NotServed
from kueue.cli.doctor.context import CheckContext, CheckFinding
from kueue.lifecycle.checks import check_rules, flavor_names
from kueue.objects import Json, Resource, dig, key_of
from kueue.spelling import nearest

_KINDS = (ADMISSION_CHECKS, CLUSTER_QUEUES, COHORTS, LOCAL_QUEUES, RESOURCE_FLAVORS)
_LIKENESS = 0.8


async def references(context: CheckContext) -> AsyncIterator[CheckFinding]:
    objects: dict[Resource, list[Json]] = {resource: [] for resource in _KINDS}
    for resource in _KINDS:
        with contextlib.suppress(NotServed):
            objects[resource] = await context.session.list(resource)
    for finding in misspellings(objects):
        yield finding


def misspellings(objects: Mapping[Resource, list[Json]]) -> Iterator[CheckFinding]:
    named = list(_references(objects))
    existing = {resource: set(map(key_of, found)) for resource, found in objects.items()}
    # A cohort needs no object. One that has two members is taken to be meant.
    members = Counter(name for _, resource, name in named if resource == COHORTS)
    existing[COHORTS] |= {name for name, count in members.items() if count > 1}
    for subject, resource, name in named:
        if name not in existing[resource] and (meant := nearest(name, existing[resource], _LIKENESS)):
            fault = "has no other member" if resource == COHORTS else "does not exist"
            yield CheckFinding(subject, f"its {resource.kind} {name} {fault}", f"Did you mean {meant}?", "warning")


def _references(objects: Mapping[Resource, list[Json]]) -> Iterator[tuple[str, Resource, str]]:
    """Yield the object that holds each reference, and the kind and name that it refers to."""
    for queue in objects[LOCAL_QUEUES]:
        yield f"LocalQueue {key_of(queue)}", CLUSTER_QUEUES, dig(queue, "spec", "clusterQueue") or ""
    for resource, cohort_field in ((CLUSTER_QUEUES, "cohortName"), (COHORTS, "parentName")):
        for obj in objects[resource]:
            subject = f"{resource.kind} {key_of(obj)}"
            yield from ((subject, RESOURCE_FLAVORS, name) for name in flavor_names(obj))
            yield from ((subject, ADMISSION_CHECKS, name) for name in check_rules(obj))
            if cohort := dig(obj, "spec", cohort_field):
                yield subject, COHORTS, cohort

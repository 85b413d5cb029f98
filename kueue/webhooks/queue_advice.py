"""Warnings for a queue or a cohort that is valid but probably not what its author meant."""

from collections.abc import Iterator

from kueue.api.resources import ADMISSION_CHECKS, CLUSTER_QUEUES, COHORTS, RESOURCE_FLAVORS
from kueue.cluster.quota_cuts import new_excess
from kueue.cluster.statuses import describe_excess
from kueue.lifecycle.checks import check_rules, flavor_names
from kueue.objects import Json, dig
from kueue.spelling import nearest
from kueue.webhooks.lookup import Lookup, missing

_COHORT_LIKENESS = 0.8


async def about_local_queue(lookup: Lookup, queue: Json, old: Json | None) -> list[str]:
    name = dig(queue, "spec", "clusterQueue") or ""
    if old is not None or await lookup.find(CLUSTER_QUEUES, name):
        return []
    known = lookup.picture.cluster_queues
    return [missing("ClusterQueue", name, known, "this LocalQueue admits nothing until it is created")]


async def about_cluster_queue(lookup: Lookup, queue: Json, old: Json | None) -> list[str]:
    picture, inactive = lookup.picture, "this ClusterQueue admits nothing until it is created"
    warnings = await _about_flavors(lookup, queue, inactive)
    for name in check_rules(queue):
        if await lookup.find(ADMISSION_CHECKS, name) is None:
            warnings.append(missing("AdmissionCheck", name, picture.checks, inactive))
    if dig(queue, "spec", "namespaceSelector") is None:
        warnings.append("spec.namespaceSelector is not set, so no namespace can use this queue; {} selects them all")
    if dig(queue, "spec", "concurrentAdmissionPolicy") is not None:
        warnings.append("spec.concurrentAdmissionPolicy has no effect: the ConcurrentAdmission gate is not available")
    return [*warnings, *await _about_cohort_name(lookup, queue, old, "cohortName"), *_about_cuts(lookup, queue)]


async def about_cohort(lookup: Lookup, cohort: Json, old: Json | None) -> list[str]:
    warnings = await _about_flavors(lookup, cohort, "its quota cannot be used until it is created")
    if _closes_a_cycle(lookup, cohort):
        warnings.append("spec.parentName closes a cycle of cohorts; the ClusterQueues under it will admit nothing")
    return [*warnings, *await _about_cohort_name(lookup, cohort, old, "parentName"), *_about_cuts(lookup, cohort)]


async def _about_flavors(lookup: Lookup, obj: Json, consequence: str) -> list[str]:
    absent = [name for name in flavor_names(obj) if await lookup.find(RESOURCE_FLAVORS, name) is None]
    return [missing("ResourceFlavor", name, lookup.picture.flavors, consequence) for name in absent]


async def _about_cohort_name(lookup: Lookup, obj: Json, old: Json | None, field: str) -> list[str]:
    """A cohort exists as soon as it is named, so a typo quietly makes a new one."""
    name, known = dig(obj, "spec", field), set(lookup.picture.engine.cohort_names())
    if not name or name == dig(old, "spec", field) or name in known:
        return []
    meant = nearest(name, known - {obj["metadata"].get("name")}, _COHORT_LIKENESS)
    if meant is None or await lookup.find(COHORTS, name):
        return []
    return [f'spec.{field} starts a new cohort, "{name}", that shares nothing with "{meant}"; did you mean that one?']


def _closes_a_cycle(lookup: Lookup, cohort: Json) -> bool:
    seen, parent = set(), dig(cohort, "spec", "parentName")
    while parent and parent not in seen and parent != cohort["metadata"].get("name"):
        seen.add(parent)
        parent = dig(lookup.picture.cohorts.get(parent), "spec", "parentName")
    return bool(parent) and parent == cohort["metadata"].get("name")


def _about_cuts(lookup: Lookup, obj: Json) -> Iterator[str]:
    if lookup.synced() and obj["metadata"].get("name"):
        for where, excess in new_excess(lookup.picture, obj):
            yield f"{where} already uses {describe_excess(excess)}; nothing is evicted, and new work waits"

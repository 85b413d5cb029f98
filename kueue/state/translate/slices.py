"""This module lets an elastic job grow without giving up the quota that it has.

Each size of the job is a Workload of its own, called a slice. The scheduler is told only the difference between a
new slice and its predecessor, and the admission of that difference is then written as one of the whole slice.
"""

from collections import Counter
from dataclasses import replace

from kueue.api import names
from kueue.lifecycle.slices import chain_of, counts_of, holds_quota
from kueue.lifecycle.usage import usage_of
from kueue.lifecycle.workload import Workload
from kueue.objects import dig, labels_of
from kueue.scheduler import PODS, Admit, PodSetAssignment, inputs, reasons, totals


def builds_on(workload: Workload, predecessor: Workload) -> bool:
    """Anybody may write the annotation, so it counts only between the Workloads of one job."""
    # On a worker cluster, a slice has no job until it is admitted.
    origin = labels_of(workload.obj).get(names.ORIGIN) if workload.job_uid is None else None
    dispatched = origin is not None and origin == labels_of(predecessor.obj).get(names.ORIGIN)
    dispatched = dispatched and chain_of(workload) == chain_of(predecessor)
    same_job = (
        dispatched or workload.job_uid == predecessor.job_uid
    ) and workload.local_queue == predecessor.local_queue
    return same_job and workload.key != predecessor.key and holds_quota(predecessor)


def difference(whole: inputs.Workload, predecessor: Workload, earlier: inputs.WaitingWorkload) -> inputs.Workload:
    """Return what a slice needs beyond its predecessor's quota. `earlier` is what the predecessor would ask for."""
    held = usage_of(predecessor)
    if isinstance(whole, inputs.ReservedWorkload):
        return replace(
            whole,
            usage={
                flavor_resource: max(0, amount - held.get(flavor_resource, 0))
                for flavor_resource, amount in whole.usage.items()
            },
        )
    before, assignments = {each.name: each for each in earlier.pod_sets}, predecessor.assignments
    if _requests(whole) != _requests(earlier) or not _pays_for(held, earlier):
        problem = f"its Pods differ from those that {predecessor.key} was admitted with"
        return replace(whole, blocked=reasons.HeldBack(problem))
    if any(each.get("topologyAssignment") for each in assignments.values()):
        problem = "a job that is placed on a topology cannot grow while it runs"
        return replace(whole, blocked=reasons.HeldBack(problem))
    pod_sets = tuple(
        replace(
            each,
            count=max(0, each.count - before[each.name].count),
            flavors=tuple(sorted(set((dig(assignments, each.name, "flavors") or {}).values()))),
        )
        for each in whole.pod_sets
    )
    return replace(whole, pod_sets=pod_sets)


def in_full(decision: Admit, workload: Workload, whole: inputs.WaitingWorkload) -> Admit:
    """Turn the admission of a slice's difference into the admission of the whole slice."""
    asked, counts = {each.name: each for each in whole.pod_sets}, counts_of(workload)

    def grown(assignment: PodSetAssignment) -> PodSetAssignment:
        count = counts[assignment.name]
        amounts = totals(asked[assignment.name], count, PODS in assignment.usage)
        return replace(assignment, count=count, usage={resource: amounts[resource] for resource in assignment.usage})

    return replace(decision, pod_sets=tuple(map(grown, decision.pod_sets)))


def _requests(waiting: inputs.WaitingWorkload) -> dict[str, inputs.Requests]:
    return {each.name: each.requests for each in waiting.pod_sets}


def _pays_for(held: inputs.Usage, waiting: inputs.WaitingWorkload) -> bool:
    """Whether the quota covers the Workload's requests, which a LimitRange or RuntimeClass may have raised since."""
    paid: Counter[str] = Counter()
    for (_, resource), amount in held.items():
        paid[resource] += amount
    asked: Counter[str] = Counter()
    for pod_set in waiting.pod_sets:
        asked.update(totals(pod_set, pod_set.count, with_pods=False))
    return all(amount <= paid.get(resource, amount) for resource, amount in asked.items())

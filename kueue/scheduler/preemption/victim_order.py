"""This module defines the order in which one queue's Workloads are preempted, and keeps them sorted in it."""

from bisect import bisect_left, insort
from typing import NamedTuple

from kueue.scheduler.cache.records import ClusterQueueState
from kueue.scheduler.model.inputs import FlavorResource, ReservedWorkload


class VictimOrder(NamedTuple):
    """The lowest is preempted first. The fields are the tie-breaks, in order."""

    not_evicted: bool  # A Workload that is already stopping costs nothing more.
    not_idle_only: bool
    priority: int
    negated_start: float  # The newest loses the least work.
    uid: str
    key: str

    @classmethod
    def of(cls, workload: ReservedWorkload) -> "VictimOrder":
        return cls(
            not workload.evicted,
            not workload.idle_only,
            workload.priority,
            -workload.reserved_at,
            workload.uid,
            workload.key,
        )


class Candidate(NamedTuple):
    """A Workload that might be preempted. Candidates sort in victim order."""

    order: VictimOrder
    workload: ReservedWorkload
    queue: ClusterQueueState


def running_in_victim_order(queue: ClusterQueueState, resources: tuple[FlavorResource, ...]) -> list[Candidate]:
    """Return the queue's Workloads that use any of these resources. The caller must not change the list."""
    if resources not in queue.victim_orders:
        workloads = (running.workload for running in queue.running.values())
        queue.victim_orders[resources] = sorted(
            Candidate(VictimOrder.of(each), each, queue) for each in workloads if any(map(each.usage.get, resources))
        )
    return queue.victim_orders[resources]


def update_victim_orders(queue: ClusterQueueState, workload: ReservedWorkload, sign: int) -> None:
    """Add a Workload to the queue's sorted lists if the sign is 1, or take it out of them if it is -1."""
    for resources, candidates in queue.victim_orders.items():
        if not any(map(workload.usage.get, resources)):
            continue
        order = VictimOrder.of(workload)
        if sign > 0:
            insort(candidates, Candidate(order, workload, queue))
        else:
            del candidates[bisect_left(candidates, (order,))]

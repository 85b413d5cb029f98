"""This module proves cheaply that Workloads cannot start, so that a long backlog need not be tried class by class.

Its tests err on one side only. They may let a Workload through that does not fit, but never rule out one that does.
"""

from collections.abc import Mapping

from kueue.scheduler.cache.quota import UsageOverlay
from kueue.scheduler.cache.records import ClusterQueueState, Head, RootCohort
from kueue.scheduler.model.inputs import PreemptionPolicy
from kueue.scheduler.preemption.candidates import may_have_candidates
from kueue.scheduler.queue.requests import least_of


def nothing_can_start(root: RootCohort, heads: list[Head]) -> bool:
    """Return True if trying the root cohort's active Workloads would only mark each one inadmissible.

    The answer is for all of them or none, since even a head that fails changes the order in which others are served.
    """
    if any(queue.pending.untried and not queue.spec.strict_fifo for _, queue in heads):
        return False  # Some class is still owed its reason.
    if any(head.entry.resume or _may_have_room(head) for head in heads):
        return False
    usage = UsageOverlay()
    borrowers = [queue for queue in root.queues if queue.active and usage.borrows(queue, queue.totals.reserved)]
    # Whoever can preempt in any of them can do so in one of the two that run the lowest priorities.
    borrowers = sorted(borrowers, key=lambda queue: min(queue.priorities))[:2]
    return not any(_may_preempt(queue, borrowers) for _, queue in heads)


def has_room_for(least: Mapping[str, int], queue: ClusterQueueState, usage: UsageOverlay) -> bool:
    """Return False if, for one of these resources, none of the queue's flavors has that much available."""
    for resource, amount in least.items():
        if amount and resource in queue.group_of:
            flavors = queue.spec.resource_groups[queue.group_of[resource]].flavors
            if all(amount > usage.available(queue.account((flavor, resource))) for flavor in flavors):
                return False
    return True


def _may_have_room(head: Head) -> bool:
    queue, pending, usage = head.queue, head.queue.pending, UsageOverlay()
    if queue.spec.strict_fifo:
        return has_room_for(least_of([head.entry.request]), queue, usage)
    if not has_room_for(pending.least_request, queue, usage):
        return False
    return not pending.tighten_least_request() or has_room_for(pending.least_request, queue, usage)


def _may_preempt(queue: ClusterQueueState, borrowers: list[ClusterQueueState]) -> bool:
    preemption, priority = queue.spec.preemption, -queue.pending.order[0].negated_priority
    if may_have_candidates(queue, preemption.within_queue, priority):
        return True
    if preemption.reclaim is PreemptionPolicy.NEVER:
        return False
    return any(other is not queue and may_have_candidates(other, preemption.reclaim, priority) for other in borrowers)

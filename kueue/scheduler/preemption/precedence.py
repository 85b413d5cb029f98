"""This module says whether one Workload could preempt another queue's Workload that is about to start.

Two rules ask this. Quota that is held for a preemptor goes only to work that could preempt it anyway. And a Workload
is not evicted if it could preempt its preemptor straight back, since both would lose their work for nothing.
"""

from typing import NamedTuple

from kueue.scheduler.cache.quota import UsageOverlay
from kueue.scheduler.cache.records import ClusterQueueState
from kueue.scheduler.model.inputs import FairSharingStrategy, SchedulerOptions, Usage, Workload
from kueue.scheduler.preemption.candidates import permits, yields_to_borrower


class Contender(NamedTuple):
    """A Workload, with the quota that it wants in its ClusterQueue."""

    workload: Workload
    queue: ClusterQueueState
    usage: Usage


def could_preempt(options: SchedulerOptions, others: UsageOverlay, preemptor: Contender, target: Contender) -> bool:
    """The two are in different queues of one root cohort. `others` is the usage with neither of them running."""
    if not permits(preemptor.queue.spec.preemption.reclaim, preemptor.workload, target.workload):
        return False
    both = UsageOverlay(others)
    both.charge(preemptor.queue, preemptor.usage)
    both.charge(target.queue, target.usage)
    shared = [
        flavor_resource
        for flavor_resource, amount in preemptor.usage.items()
        if amount and target.usage.get(flavor_resource)
    ]
    # If quota suffices for both, they compete for nodes or for a reserved start, and so for all that they share.
    contested = [
        flavor_resource for flavor_resource in shared if both.available(preemptor.queue.account(flavor_resource)) < 0
    ] or shared
    # Each side runs from the queue up to just below the common ancestor.
    our_side = [node for node in preemptor.queue.path if node not in target.queue.path]
    their_side = [node for node in target.queue.path if node not in preemptor.queue.path]
    if not all(both.borrows(node, contested) for node in their_side):
        return False
    if not options.fair_sharing:
        within_quota = any(not both.borrows(node, preemptor.usage) for node in our_side)
        return within_quota or yields_to_borrower(preemptor.queue, preemptor.workload, target.workload)
    if options.preempt_within_nominal and not both.borrows(preemptor.queue, contested):
        return True
    our_share = both.share(our_side[-1])
    if FairSharingStrategy.INITIAL_SHARE in options.fair_sharing and our_share < both.share(their_side[-1]):
        return True
    both.charge(target.queue, target.usage, -1)
    return FairSharingStrategy.FINAL_SHARE in options.fair_sharing and our_share <= both.share(their_side[-1])

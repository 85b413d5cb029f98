"""Says whether one Workload could preempt another queue's Workload that is about to start.

Two rules ask this. Quota that is held for a preemptor goes only to work that could preempt it anyway. And a Workload
is not evicted if it could preempt its preemptor straight back, since both would lose their work for nothing.
"""

from typing import NamedTuple

from kueue.scheduler.facts import Options, Strategy, Usage, Workload
from kueue.scheduler.quota import Sketch
from kueue.scheduler.records import Queue
from kueue.scheduler.victims import permits, yields_to_borrower


class Contender(NamedTuple):
    """A Workload, with the quota that it wants in its ClusterQueue."""

    fact: Workload
    queue: Queue
    usage: Usage


def could_preempt(options: Options, others: Sketch, preemptor: Contender, target: Contender) -> bool:
    """The two are in different queues of one cohort tree. `others` is the usage with neither of them running."""
    if not permits(preemptor.queue.spec.preemption.reclaim, preemptor.fact, target.fact):
        return False
    both = Sketch(others)
    both.charge(preemptor.queue, preemptor.usage)
    both.charge(target.queue, target.usage)
    shared = [pair for pair, amount in preemptor.usage.items() if amount and target.usage.get(pair)]
    # If quota suffices for both, they compete for nodes or for a reserved start, and so for all that they share.
    contested = [pair for pair in shared if both.available(preemptor.queue.account(pair)) < 0] or shared
    # Each side runs from the queue up to just below the common ancestor.
    our_side = [node for node in preemptor.queue.path if node not in target.queue.path]
    their_side = [node for node in target.queue.path if node not in preemptor.queue.path]
    if not all(both.borrows(node, contested) for node in their_side):
        return False
    if not options.fair_sharing:
        within_quota = any(not both.borrows(node, preemptor.usage) for node in our_side)
        return within_quota or yields_to_borrower(preemptor.queue, preemptor.fact, target.fact)
    if options.preempt_within_nominal and not both.borrows(preemptor.queue, contested):
        return True
    our_share = both.share(our_side[-1])
    if Strategy.INITIAL_SHARE in options.fair_sharing and our_share < both.share(their_side[-1]):
        return True
    both.charge(target.queue, target.usage, -1)
    return Strategy.FINAL_SHARE in options.fair_sharing and our_share <= both.share(their_side[-1])

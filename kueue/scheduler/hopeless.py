"""Proves cheaply that nothing in a tree can start, so that a long backlog need not be tried lane by lane."""

from kueue.scheduler.facts import Policy
from kueue.scheduler.line import Entry
from kueue.scheduler.quota import Sketch
from kueue.scheduler.records import Queue, Tree
from kueue.scheduler.shapes import floor
from kueue.scheduler.victims import may_have_candidates


def park_if_hopeless(tree: Tree, heads: list[tuple[Entry, Queue]]) -> None:
    """All of the tree or none: even a head that fails changes the order in which the others are served."""
    if any(queue.line.untried and not queue.spec.strict_fifo for _, queue in heads) or tree.holds:
        return
    if any(entry.resume or _has_room(entry, queue) for entry, queue in heads):
        return
    now = Sketch()
    borrowers = [queue for queue in tree.queues if queue.active and now.borrows(queue, queue.tally.reserved)]
    # Whoever can preempt in any of them can in one of the two that run the lowest priorities.
    borrowers = sorted(borrowers, key=lambda queue: min(queue.priorities))[:2]
    if any(_may_preempt(queue, borrowers) for _, queue in heads):
        return
    for _, queue in heads:
        if not queue.spec.strict_fifo:
            queue.line.park_all()


def _has_room(head: Entry, queue: Queue) -> bool:
    now = Sketch()
    if queue.spec.strict_fifo:
        return has_room_for(floor([head.shape]), queue, now)
    line = queue.line
    return has_room_for(line.floor, queue, now) and (not line.tighten_floor() or has_room_for(line.floor, queue, now))


def has_room_for(least: dict[str, int], queue: Queue, usage: Sketch) -> bool:
    for resource, amount in least.items():
        if amount and resource in queue.group_of:
            flavors = queue.spec.resource_groups[queue.group_of[resource]].flavors
            if all(amount > usage.available(queue.account((flavor, resource))) for flavor in flavors):
                return False
    return True


def _may_preempt(queue: Queue, borrowers: list[Queue]) -> bool:
    preemption, priority = queue.spec.preemption, -queue.line.order[0][0]
    if may_have_candidates(queue, preemption.within_queue, priority):
        return True
    if preemption.reclaim is Policy.NEVER:
        return False
    return any(other is not queue and may_have_candidates(other, preemption.reclaim, priority) for other in borrowers)

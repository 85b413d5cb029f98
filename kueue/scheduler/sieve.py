"""Parks, untried, the heads that are sure to be refused, wherever their turn would change nobody else's.

It is for playing an engine forward, where nobody is owed a reason, and an overloaded cohort would spend nearly all its
time on refusals. The decisions stay the same. A Workload is doomed if it asks for more than its queue's reach: what is
free, and what preemption could add at best. Admissions and evictions never extend a reach. Only a release does, and
that wakes the parked.
"""

import math

from kueue.scheduler.cycle import take_heads
from kueue.scheduler.facts import Options, Policy
from kueue.scheduler.line import Entry, Lane
from kueue.scheduler.quota import Sketch
from kueue.scheduler.records import Queue, Tree
from kueue.scheduler.victims import users

Head = tuple[Entry, Queue]
_NOW = Sketch()


class Sieve:
    def __init__(self, options: Options) -> None:
        self._fair = bool(options.fair_sharing)
        self._rooms: dict[tuple[Queue, str], float] = {}  # By resource, as things stand.

    def sift(self, tree: Tree) -> list[Head]:
        """The heads of the next cycle in which something may happen."""
        heads = take_heads(tree)
        if not heads or heads[0][1].line.owes_reasons or tree.timed or tree.backfillers:
            return heads
        if any(queue.spec.strict_fifo and _has_choice(queue) for _, queue in heads):
            return heads  # Its scan moves on with every cycle, so none may be left out.
        self._rooms.clear()
        while True:
            doomed = [head for head in heads if self._is_doomed(*head)]
            if len(doomed) < len(heads):
                # A refused head keeps quota from borrowers, unless it could take that back.
                idle = [head for head in doomed if head[1].spec.preemption.reclaim is Policy.ANY]
                parked = self._park(tree, idle, everyone=False)
                return [head for head in heads if head not in parked] if parked else heads
            if not self._park(tree, doomed, everyone=True):
                return heads
            heads = take_heads(tree)

    def _park(self, tree: Tree, doomed: list[Head], everyone: bool) -> list[Head]:
        doomed = [head for head in doomed if not head[1].spec.strict_fifo]
        for_good = everyone and not any(self._has_hope(queue) for _, queue in doomed)
        for entry, queue in doomed:
            queue.attempts += 1
            if for_good or (queue.spec.preemption.reclaim is Policy.ANY and not self._has_hope(queue)):
                queue.line.park_all()
            else:
                queue.line.park(entry)
            tree.seen.clear()
        return doomed

    def _has_hope(self, queue: Queue) -> bool:
        """The line's last lane that is not doomed is remembered, as it outlasts the cycles of those before it."""
        line = queue.line
        if line.hope is not None and self._is_hopeful(line.hope, queue):
            return True
        line.hope = None
        for _, rank in reversed(line.ready.fronts):
            if not self._is_doomed(entry := line.entries[rank[3]], queue):
                line.hope = entry.lane
                return True
        return line.sticky is not None and not self._is_doomed(line.sticky, queue)

    def _is_hopeful(self, lane: Lane, queue: Queue) -> bool:
        is_ready = bool(lane.ranks) and lane.shelf is queue.line.ready
        return is_ready and not self._is_doomed(queue.line.entries[lane.ranks[0][3]], queue)

    def _is_doomed(self, entry: Entry, queue: Queue) -> bool:
        """Its refusal must also be all that its turn would bring: one scan, and no hold or promise to end."""
        fact, tree = entry.fact, queue.tree
        for resource, amount in entry.shape.least:
            if (room := self._rooms.get((queue, resource))) is None:
                room = self._rooms[queue, resource] = self._room(queue, resource)
            if amount > room and amount > max(0, room + _outranked(queue, fact.priority, resource)):
                one_scan = len(entry.shape.units) == len(queue.spec.resource_groups) == 1 or not _has_choice(queue)
                return one_scan and not (entry.resume or fact.key in tree.holds or fact.key in tree.promises)
        return False

    def _room(self, queue: Queue, resource: str) -> float:
        """No less than is free or could be reclaimed, in the best of the flavors. Negative if it is overdrawn."""
        preemption, group = queue.spec.preemption, queue.group_of.get(resource)
        reclaims = preemption.reclaim is not Policy.NEVER
        if group is None or (reclaims and (self._fair or preemption.while_borrowing or len(queue.path) > 2)):
            return math.inf
        room = -math.inf
        for flavor in queue.spec.resource_groups[group].flavors:
            account = queue.accounts[flavor, resource]
            room = max(room, _NOW.available(account), account.quota - account.usage if reclaims else room)
        return room


def _outranked(queue: Queue, priority: int, resource: str) -> int:
    """No less than a Workload could free in its own queue, in any one flavor."""
    policy = queue.spec.preemption.within_queue
    if policy is Policy.NEVER:
        return 0
    below = priority if policy is Policy.LOWER_PRIORITY else math.inf if policy is Policy.ANY else priority + 1
    total = 0
    for flavor in queue.spec.resource_groups[queue.group_of[resource]].flavors:
        pair = flavor, resource
        total += sum([fact.usage[pair] for fact in users(queue, (pair,)) if fact.priority < below])
    return total


def _has_choice(queue: Queue) -> bool:
    return any(len(group.flavors) > 1 for group in queue.spec.resource_groups)

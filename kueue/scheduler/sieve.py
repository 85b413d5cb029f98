"""Parks, untried, the heads that are sure to be refused, wherever their turn would change nobody else's.

It is for playing an engine forward, where nobody is owed a reason, and an overloaded cohort would spend nearly all its
time on refusals. The decisions stay the same. A Workload is doomed if it asks for more than its queue's reach: what is
free, and what preemption could add at best. Admissions and evictions never extend a reach. Only a release does, and
that wakes the parked.
"""

import math

from kueue.scheduler.cycle import take_heads
from kueue.scheduler.facts import Options, Policy
from kueue.scheduler.line import Entry
from kueue.scheduler.quota import Sketch
from kueue.scheduler.records import Queue, Tree
from kueue.scheduler.victims import users

Head = tuple[Entry, Queue]
_NOW = Sketch()


class Sieve:
    def __init__(self, options: Options) -> None:
        self._fair = bool(options.fair_sharing)
        self._reaches: dict[Queue, _Reach] = {}

    def sift(self, tree: Tree) -> list[Head]:
        """The heads of the next cycle in which something may happen."""
        heads = take_heads(tree)
        if not heads or heads[0][1].line.owes_reasons or tree.timed or tree.backfillers:
            return heads
        runners, any_doomed = [], False
        for entry, queue in heads:
            reach = self._reaches.get(queue)
            if reach is None or reach.tree is not tree:
                reach = self._reaches[queue] = _Reach(queue, self._fair)
            if reach.keeps_scanning:
                return heads
            reach.measure()
            any_doomed = any_doomed or reach.excludes(entry)
            runners.append((entry, reach))
        return _run_down(tree, runners) if any_doomed else heads

    def would_park_again(self, queue: Queue) -> bool:
        """Whether it is known that a wake would only have the whole line parked at once."""
        reach = self._reaches.get(queue)
        if reach is None or reach.tree is not queue.tree or queue.line.ready.workloads:
            return False
        reach.measure()
        return reach.is_below_needs()


def _run_down(tree: Tree, runners: list[tuple[Entry, "_Reach"]]) -> list[Head]:
    """Each round stands for a cycle in which every head is refused."""
    while True:
        doomed = [reach.excludes(entry) for entry, reach in runners]
        everyone = all(doomed)
        # Those that take back are parked for good one by one, which comes to the same.
        for_good = everyone and not all(reach.takes_back for _, reach in runners) and _is_hopeless(runners)
        left, parked = [], False
        for place, (entry, reach) in enumerate(runners):
            # A refused head keeps quota from borrowers, unless it could take that back.
            if not (doomed[place] and reach.parks and (everyone or reach.takes_back)):
                left.append((entry, reach))
                continue
            queue, parked = reach.queue, True
            queue.attempts += 1
            if for_good or (reach.takes_back and not reach.has_hope()):
                queue.line.park_all()
                reach.note_needs()
                del tree.contenders[queue.name]
            else:
                queue.line.park(entry)
                if everyone and (following := queue.line.head()):
                    left.append((following, reach))
        if parked:
            tree.seen.clear()
        if not (parked and everyone and left):
            return [(entry, reach.queue) for entry, reach in left]
        runners = left


def _is_hopeless(runners: list[tuple[Entry, "_Reach"]]) -> bool:
    return not any(reach.has_hope() for _, reach in runners if reach.parks)


class _Reach:
    """The most that one queue's Workloads could get. It lasts as long as the tree, and so as the queue's spec."""

    def __init__(self, queue: Queue, fair: bool) -> None:
        self.queue, self.spec, self.tree = queue, queue.spec, queue.tree
        spec, groups = queue.spec, queue.spec.resource_groups
        self._has_choice = any(len(group.flavors) > 1 for group in groups)
        self.parks = not spec.strict_fifo
        self.keeps_scanning = spec.strict_fifo and self._has_choice  # With every cycle, so none may be left out.
        self.takes_back = spec.preemption.reclaim is Policy.ANY
        self._reclaims = spec.preemption.reclaim is not Policy.NEVER
        boundless = self._reclaims and (fair or spec.preemption.while_borrowing or len(queue.path) > 2)
        self._accounts = {
            resource: [queue.accounts[flavor, resource] for flavor in groups[group].flavors]
            for resource, group in ({} if boundless else queue.group_of).items()
        }
        self._rooms: dict[str, float] = {}  # No less than is free or could be reclaimed, in the best of the flavors.
        self._outranked: dict[tuple[int, str], int] = {}  # By priority and resource.
        self._generation = -1  # For which that holds.
        self._needs: dict[str, float] = {}  # No Workload of the line could do with less room.
        self._needs_at = (-1, -1)  # The generation and the count of lanes for which that holds.

    def measure(self) -> None:
        for resource, accounts in self._accounts.items():
            room = -math.inf
            for account in accounts:
                if (free := _NOW.available(account)) > room:
                    room = free
                if self._reclaims and account.quota - account.usage > room:
                    room = account.quota - account.usage
            self._rooms[resource] = room
        if self._generation != self.queue.generation:
            self._generation, self._outranked = self.queue.generation, {}

    def excludes(self, entry: Entry) -> bool:
        """Its refusal must also be all that its turn would bring: one scan, and no hold or promise to end."""
        fact, rooms = entry.fact, self._rooms
        for resource, amount in entry.shape.least:
            room = rooms.get(resource, math.inf)
            if amount > room and amount and amount > room + self._could_free(fact.priority, resource):
                one_scan = not self._has_choice or len(entry.shape.units) == len(self.spec.resource_groups) == 1
                return one_scan and not (entry.resume or fact.key in self.tree.holds or fact.key in self.tree.promises)
        return False

    def has_hope(self) -> bool:
        """The line's last lane that is not doomed is remembered, as it outlasts the cycles of those before it."""
        line, lane = self.queue.line, self.queue.line.hope
        if lane and lane.ranks and lane.shelf is line.ready and not self.excludes(line.entries[lane.ranks[0][3]]):
            return True
        line.hope = None
        if self.is_below_needs():
            return False
        for _, rank in reversed(line.ready.fronts):
            if not self.excludes(entry := line.entries[rank[3]]):
                line.hope = entry.lane
                return True
        return line.sticky is not None and not self.excludes(line.sticky)

    def note_needs(self) -> None:
        """For a line that is all parked. It spares a look at each lane until the queue changes."""
        queue, line = self.queue, self.queue.line
        if self._has_choice or not self.takes_back or self._needs_at == (queue.generation, line.lanes_made):
            return
        self._needs_at, self._needs = (queue.generation, line.lanes_made), dict.fromkeys(self._rooms, math.inf)
        for _, rank in line.parked.fronts:
            least = dict(line.entries[rank[3]].shape.least)
            for resource, need in self._needs.items():
                amount = least.get(resource)
                amount = amount - self._could_free(-rank[0], resource) if amount else -math.inf
                if amount < need:
                    self._needs[resource] = amount

    def is_below_needs(self) -> bool:
        queue, tree = self.queue, self.tree
        if self._needs_at != (queue.generation, queue.line.lanes_made) or tree.promises:
            return False
        for hold in tree.holds.values():
            if hold.queue is queue:
                return False
        for resource, need in self._needs.items():
            if need > self._rooms[resource]:
                return True
        return False

    def _could_free(self, priority: int, resource: str) -> int:
        """No less than a Workload could free in its own queue, in any one flavor."""
        if (total := self._outranked.get((priority, resource))) is None:
            total = self._outranked[priority, resource] = _outranked(self.queue, priority, resource)
        return total


def _outranked(queue: Queue, priority: int, resource: str) -> int:
    policy = queue.spec.preemption.within_queue
    if policy is Policy.NEVER:
        return 0
    below = priority if policy is Policy.LOWER_PRIORITY else math.inf if policy is Policy.ANY else priority + 1
    total = 0
    for flavor in queue.spec.resource_groups[queue.group_of[resource]].flavors:
        pair = flavor, resource
        for _, fact, _ in users(queue, (pair,)):
            if fact.priority < below:
                total += fact.usage[pair]
            elif not (fact.evicted or fact.idle_only):
                break
    return total

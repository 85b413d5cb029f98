"""The most that one queue's Workloads could get: what is free, and what preemption could add at best.

Admissions and evictions never extend a reach. Only a release does.
"""

import math

from kueue.scheduler.facts import Policy
from kueue.scheduler.line import Entry
from kueue.scheduler.quota import Account, Sketch
from kueue.scheduler.records import Queue
from kueue.scheduler.victims import users

_available = Sketch().available


def has_choice(queue: Queue) -> bool:
    return any(len(group.flavors) > 1 for group in queue.spec.resource_groups)


class Reach:
    """It lasts as long as the tree, and so as the queue's spec."""

    def __init__(self, queue: Queue, fair: bool) -> None:
        self.queue, self.spec, self.tree = queue, queue.spec, queue.tree
        spec, groups = queue.spec, queue.spec.resource_groups
        self._has_choice = has_choice(queue)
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
        self._needs: list[tuple[Account, float]] = []  # No Workload of the line could do with less room.
        self._needs_generation = self._needs_lanes = -1  # For which that holds.

    def measure(self) -> None:
        for resource, accounts in self._accounts.items():
            room = -math.inf
            for account in accounts:
                if (free := _available(account)) > room:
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
        for _, rank in reversed(line.ready.fronts):
            if not self.excludes(entry := line.entries[rank[3]]):
                line.hope = entry.lane
                return True
        return line.sticky is not None and not self.excludes(line.sticky)

    def note_needs(self) -> None:
        """After `measure`, for a line that is all parked and takes back. They hold until the queue changes."""
        if self._has_choice:
            return
        line, self._needs = self.queue.line, []
        self._needs_generation, self._needs_lanes = self.queue.generation, line.lanes_made
        for resource, accounts in self._accounts.items():
            least = math.inf
            for _, rank in line.parked.fronts:
                need = -math.inf
                for name, amount in line.entries[rank[3]].shape.least:
                    if name == resource and amount:
                        need = amount - self._could_free(-rank[0], resource)
                if need < least:
                    least = need
            self._needs += [(account, least) for account in accounts]

    def excludes_all(self) -> bool:
        """By the noted needs alone, so it takes no measure and no look at the lanes."""
        queue, tree = self.queue, self.tree
        if self._needs_generation != queue.generation or self._needs_lanes != queue.line.lanes_made or tree.promises:
            return False
        for account, need in self._needs:
            if need > account.quota - account.usage and need > _available(account):
                return not (tree.holds and queue in [hold.queue for hold in tree.holds.values()])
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

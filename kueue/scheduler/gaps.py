"""Work that may start only when no head can: what is behind a reservation, and then what is past its budget."""

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import takewhile

from kueue.scheduler import followers, future
from kueue.scheduler.backfill import LOOK_AHEAD, budget_lasts, is_hopeful
from kueue.scheduler.facts import Reserved
from kueue.scheduler.future import Limits
from kueue.scheduler.hopeless import has_room_for
from kueue.scheduler.line import Entry, Rank, Shelf
from kueue.scheduler.nomination import Nomination, kept_from_borrowers
from kueue.scheduler.quota import Sketch
from kueue.scheduler.records import Horizon, Queue, Tree
from kueue.scheduler.shapes import Shape
from kueue.scheduler.state import State
from kueue.scheduler.victims import Scene


class Gaps:
    """For a tree at rest."""

    def __init__(self, state: State, tree: Tree) -> None:
        self._state = state
        self._tree = tree
        self._claims: list[Nomination] | None = None
        self._pencilled: dict[Queue, list[tuple[Entry, Horizon]]] = {}  # Until something is admitted.

    def candidates(self) -> Iterator[Nomination]:
        """Each fits as things are. The caller admits it, or not, before it asks for the next."""
        tree = self._tree
        passing = {queue: future.standing(queue) for queue in tree.backfillers if future.standing(queue)}
        for head in self._in_order([(queue, queue.line.ready, LOOK_AHEAD) for queue in passing]):
            yield head
            if future.standing(head.queue) is None:
                return  # It had the reservation, which the next in line must now get.
        idlers = []
        for name, queue in sorted(tree.idlers.items()):
            if not queue.line.idle.workloads:
                del tree.idlers[name]
            elif queue.active and (queue in passing or not queue.spec.strict_fifo or self._has_nobody_to_delay(queue)):
                idlers.append((queue, queue.line.idle, LOOK_AHEAD))
            elif queue.active and not queue.line.ready.workloads:
                idlers.append((queue, queue.line.idle, 1))
        yield from self._in_order(idlers)

    def _has_nobody_to_delay(self, queue: Queue) -> bool:
        """Return True for a queue with backfill in which no work that is within its budget could ever start."""
        ready = queue.line.fronts(queue.line.ready, LOOK_AHEAD)
        return queue.spec.backfill and not any(is_hopeful(entry, queue, self._state.now) for entry in ready)

    def _in_order(self, shelves: list[tuple[Queue, Shelf, int]]) -> Iterator[Nomination]:
        heap: list[tuple[float, Rank, Entry, Queue, Shelf, int]] = [
            (entry.lane.usage, entry.rank, entry, queue, shelf, depth)
            for queue, shelf, depth in shelves
            if has_room_for(queue.line.floor, queue, Sketch())
            for entry in queue.line.fronts(shelf, depth)
            if entry.lane
        ]
        heapq.heapify(heap)
        too_long: dict[tuple[Shape, int], float] = {}  # The shortest limit with which a shape has failed.
        while heap:
            usage, _, entry, queue, shelf, depth = heapq.heappop(heap)
            lane, alike = entry.lane, (entry.shape, entry.fact.priority)
            if lane is None or lane.shelf is not shelf:
                continue  # An admission since has left too little of its budget.
            if alike in too_long and future.length(entry.fact) >= too_long[alike]:
                continue
            if entry is queue.line.head():
                continue
            if not has_room_for(dict(entry.shape.least), queue, Sketch()):
                too_long[alike] = -math.inf
            elif head := self._try(entry, queue):
                if self._takes_budget_from_head(head):
                    continue
                yield head
                self._pencilled.clear()
                if depth > 1 and lane.ranks and entry.lane is None:
                    twin = queue.line.entries[lane.ranks[0][3]]
                    heapq.heappush(heap, (usage, twin.rank, twin, queue, shelf, depth))
            else:
                too_long[alike] = future.length(entry.fact)

    def _try(self, entry: Entry, queue: Queue) -> Nomination | None:
        head = nominate(self._state, entry, queue)
        ahead = self._followers_horizons(entry, queue) if head.viable else []
        if ahead and not Limits(queue, [], ahead).allow(head.assignment.usage):
            head = nominate(self._state, entry, queue, ahead)
        return head if head.viable and self._is_unclaimed(head) else None

    def _takes_budget_from_head(self, candidate: Nomination) -> bool:
        """Return True if starting it would leave too little budget for the Workload that has the reserved start."""
        state, fact, queue = self._state, candidate.entry.fact, candidate.queue
        held = future.standing(queue)
        if held is None or held.fact.key == fact.key or not state.meters.by_owner:
            return False
        started = Reserved(
            fact.key,
            fact.uid,
            fact.local_queue,
            queue.name,
            fact.priority,
            fact.queued_at,
            state.now,
            candidate.assignment.usage,
            ends_by=None if fact.time_limit is None else state.now + fact.time_limit,
        )
        return not budget_lasts(state, held, started) and budget_lasts(state, held)

    def _followers_horizons(self, entry: Entry, queue: Queue) -> list[Horizon]:
        """Of those between the reserved head and this Workload, as far as it could outlast them."""
        held, end = future.standing(queue), self._state.now + future.length(entry.fact)
        if held is None or not held.firm or end <= held.at or held.fact.key == entry.fact.key:
            return []
        if queue not in self._pencilled:
            self._pencilled[queue] = followers.pencil_in(self._state, held)
        before = takewhile(lambda each: each[0] is not entry and each[1].at < end, self._pencilled[queue])
        return [horizon for _, horizon in before]

    def _is_unclaimed(self, head: Nomination) -> bool:
        """As in a cycle, nobody borrows what another queue's head waits for and could not take back."""
        usage, wanted = Sketch(), head.assignment.usage
        if head.is_promised or usage.within_quota(head.queue, wanted):
            return True
        if self._claims is None:
            state = self._state
            scene = Scene(state.locals, now=state.now)
            heads = ((queue.line.head(), queue) for queue in self._tree.contenders.values() if queue.active)
            self._claims = [state.nominator.nominate(scene, entry, queue) for entry, queue in heads if entry]
        for claim in self._claims:
            if claim.queue is not head.queue and not claim.viable:
                usage.charge(claim.queue, kept_from_borrowers(claim))
        return usage.fits(head.queue, wanted)


def nominate(state: State, entry: Entry, queue: Queue, further: Sequence[Horizon] = ()) -> Nomination:
    limits = future.limits(queue, entry.fact, state.now, behind=True) or Limits(queue, [])
    limits.horizons += further
    head = state.nominator.fit(Scene(state.locals, now=state.now), entry, queue, limits)
    head.behind = True
    return head

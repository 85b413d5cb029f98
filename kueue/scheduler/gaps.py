"""Work that may start only when no head can: what is behind a reservation, and then what is past its budget."""

import heapq
import math
from collections.abc import Iterator

from kueue.scheduler import future
from kueue.scheduler.backfill import LOOK_AHEAD
from kueue.scheduler.hopeless import has_room_for
from kueue.scheduler.line import Entry, Rank, Shelf
from kueue.scheduler.nomination import Nomination, kept_from_borrowers
from kueue.scheduler.quota import Sketch
from kueue.scheduler.records import Queue, Tree
from kueue.scheduler.shapes import Shape
from kueue.scheduler.state import State
from kueue.scheduler.victims import Scene


class Gaps:
    """For a tree at rest."""

    def __init__(self, state: State, tree: Tree) -> None:
        self._state = state
        self._tree = tree
        self._claims: list[Nomination] | None = None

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
            elif queue.active and (queue in passing or not queue.spec.strict_fifo):
                idlers.append((queue, queue.line.idle, LOOK_AHEAD))
            elif queue.active and not queue.line.ready.workloads:
                idlers.append((queue, queue.line.idle, 1))
        yield from self._in_order(idlers)

    def _in_order(self, shelves: list[tuple[Queue, Shelf, int]]) -> Iterator[Nomination]:
        heap: list[tuple[float, Rank, Entry, Queue, int]] = [
            (entry.lane.usage, entry.rank, entry, queue, depth)
            for queue, shelf, depth in shelves
            if has_room_for(queue.line.floor, queue, Sketch())
            for entry in queue.line.fronts(shelf, depth)
            if entry.lane and entry is not queue.line.head()
        ]
        heapq.heapify(heap)
        too_long: dict[tuple[Shape, int], float] = {}  # The shortest limit with which a shape has failed.
        while heap:
            usage, _, entry, queue, depth = heapq.heappop(heap)
            lane, alike = entry.lane, (entry.shape, entry.fact.priority)
            if alike in too_long and future.length(entry.fact) >= too_long[alike]:
                continue
            if not has_room_for(dict(entry.shape.least), queue, Sketch()):
                too_long[alike] = -math.inf
            elif (head := nominate(self._state, entry, queue)).viable and self._is_unclaimed(head):
                yield head
                if depth > 1 and lane and lane.ranks and entry.lane is None:
                    heapq.heappush(heap, (usage, lane.ranks[0], queue.line.entries[lane.ranks[0][3]], queue, depth))
            else:
                too_long[alike] = future.length(entry.fact)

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


def nominate(state: State, entry: Entry, queue: Queue) -> Nomination:
    limits = future.limits(queue, entry.fact, state.now, behind=True) if queue.tree.timed else None
    head = state.nominator.fit(Scene(state.locals, now=state.now), entry, queue, limits)
    head.behind = True
    return head

"""One ClusterQueue's waiting Workloads.

Twins (same pod sets and priority) stand in one lane, and are ready or parked together. The lanes lie on two shelves,
each sorted by its lanes' first Workloads. Waking or parking a whole shelf moves only the smaller of the two.
Work that is past its budget lies on a third shelf, which gives no head.
"""

from bisect import bisect_left, insort
from collections.abc import Hashable, Iterator
from dataclasses import replace

from sortedcontainers import SortedList

from kueue.scheduler.assignment import Resume
from kueue.scheduler.facts import PodSet, Waiting
from kueue.scheduler.shapes import Shape, floor

Rank = tuple[int, float, str, str]  # (-priority, queue time, UID, key)
LaneKey = tuple[Shape, Hashable, str]
_FEW_SHAPES = 64  # Up to so many, a playback keeps the emptied ones for its next arrivals.
_FEW_LANES = 100  # More are poured quicker by a merge.


class Entry:
    """A waiting Workload."""

    __slots__ = ("fact", "lane", "rank", "resume", "scanned", "shape", "told")

    shape: Shape  # Set while it is in a line.

    def __init__(self, fact: Waiting) -> None:
        self.fact = fact
        self.rank: Rank = (-fact.priority, fact.queued_at, fact.uid, fact.key)
        self.lane: Lane | None = None  # None if it may not be tried at all.
        self.resume: Resume = ()
        self.scanned = (0, 0)  # Its queue's attempt count and generation when `resume` was set.
        self.told: str | None = None  # The kind of reason last reported.


class Lane:
    __slots__ = ("key", "ranks", "shelf", "usage")

    def __init__(self, key: LaneKey, usage: float, shelf: "Shelf") -> None:
        self.key = key
        self.usage = usage  # Its LocalQueue's, under admission fair sharing.
        self.shelf = shelf
        self.ranks: list[Rank] = []


class Shelf:
    __slots__ = ("fronts", "workloads")

    def __init__(self) -> None:
        self.fronts: list[tuple[float, Rank]] = []  # Sorted. Most are short, where a SortedList costs far more.
        self.workloads = 0

    def put(self, lane: Lane) -> None:
        lane.shelf = self
        insort(self.fronts, (lane.usage, lane.ranks[0]))
        self.workloads += len(lane.ranks)

    def take(self, lane: Lane) -> None:
        del self.fronts[bisect_left(self.fronts, (lane.usage, lane.ranks[0]))]
        self.workloads -= len(lane.ranks)


class Line:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.order: SortedList[Rank] = SortedList()
        self.floor: dict[str, int] = {}  # No Workload here needs less.
        self.ready = Shelf()
        self.parked = Shelf()
        self.idle = Shelf()
        self.sticky: Entry | None = None
        self.hope: Lane | None = None  # One that the sieve last found worth trying.
        self.lanes_made = 0
        self.owes_reasons = True
        self.untried: set[Lane] = set()  # Lanes that have not been given a reason under today's quotas.
        self._shapes: dict[tuple[PodSet, ...], Shape] = {}
        self._lanes: dict[str, dict[LaneKey, Lane]] = {}  # By the last part of their keys.
        self._floor_is_loose = False

    def add(self, entry: Entry) -> None:
        """Count it as pending. It is not tried until it joins a lane."""
        fact = entry.fact
        shape = self._shapes.get(fact.pod_sets)
        if shape is None:
            shape = self._shapes[fact.pod_sets] = Shape(fact.pod_sets)
        if not shape.members:
            self.floor = floor([shape], self.floor if self.entries else None)
        if shape.pod_sets is not fact.pod_sets:
            entry.fact = replace(fact, pod_sets=shape.pod_sets)
        entry.shape = shape
        shape.members += 1
        self.entries[fact.key] = entry
        self.order.add(entry.rank)

    def join_lane(self, entry: Entry, alike: Hashable, apart: str, usage: float, idle_only: bool) -> Lane:
        """Only twins with the same `alike` and `apart` share a lane."""
        key = (entry.shape, (alike, "idle") if idle_only else alike, apart)
        lanes = self._lanes.setdefault(apart, {})
        lane = lanes.get(key)
        if lane is None:
            lane = lanes[key] = Lane(key, usage, self.idle if idle_only else self.ready)
            self.lanes_made += 1
            if self.owes_reasons and not idle_only:
                self.untried.add(lane)
            lane.ranks.append(entry.rank)
            lane.shelf.put(lane)
        elif entry.rank < lane.ranks[0]:
            lane.shelf.take(lane)
            lane.ranks.insert(0, entry.rank)
            lane.shelf.put(lane)
        else:
            insort(lane.ranks, entry.rank)
            lane.shelf.workloads += 1
        entry.lane = lane
        return lane

    def remove(self, entry: Entry) -> None:
        del self.entries[entry.fact.key]
        self.order.remove(entry.rank)
        shape = entry.shape
        shape.members -= 1
        if not shape.members:
            self._floor_is_loose = True
            if self.owes_reasons or len(self._shapes) > _FEW_SHAPES:
                del self._shapes[shape.pod_sets]
        if self.sticky is entry:
            self.sticky = None
        if entry.lane is not None:
            self._leave_lane(entry, entry.lane)

    def _leave_lane(self, entry: Entry, lane: Lane) -> None:
        entry.lane = None
        lane.shelf.take(lane)
        del lane.ranks[bisect_left(lane.ranks, entry.rank)]
        if lane.ranks:
            lane.shelf.put(lane)
            return
        self.untried.discard(lane)
        lanes = self._lanes[lane.key[2]]
        del lanes[lane.key]
        if not lanes:
            del self._lanes[lane.key[2]]

    def head(self) -> Entry | None:
        if not self.ready.workloads:
            return None
        usage, rank = self.ready.fronts[0]
        sticky = self.sticky
        if sticky and sticky.lane and sticky.lane.shelf is self.ready and sticky.lane.usage <= usage:
            return sticky
        return self.entries[rank[3]]

    def is_idle_only(self, entry: Entry) -> bool:
        return entry.lane is not None and entry.lane.shelf is self.idle

    def fronts(self, shelf: Shelf, most: int) -> Iterator[Entry]:
        return (self.entries[rank[3]] for _, rank in shelf.fronts[:most])

    def move(self, lane: Lane, shelf: Shelf) -> None:
        if lane.shelf is not self.idle and lane.shelf is not shelf:
            lane.shelf.take(lane)
            shelf.put(lane)

    def park(self, entry: Entry) -> None:
        assert entry.lane is not None
        self.untried.discard(entry.lane)
        self.move(entry.lane, self.parked)

    def wake_all(self) -> None:
        self.ready, self.parked = self._pour()

    def park_all(self) -> None:
        self.parked, self.ready = self._pour()

    def _pour(self) -> tuple[Shelf, Shelf]:
        empty, full = self.ready, self.parked
        if not (empty.workloads and full.workloads):
            return (empty, full) if empty.workloads else (full, empty)
        if len(empty.fronts) > len(full.fronts):
            empty, full = full, empty
        for _, rank in empty.fronts:
            lane = self.entries[rank[3]].lane
            assert lane is not None
            lane.shelf = full
        if len(empty.fronts) < _FEW_LANES:
            for front in empty.fronts:
                insort(full.fronts, front)
        else:
            full.fronts += empty.fronts
            full.fronts.sort()
        full.workloads += empty.workloads
        empty.fronts.clear()
        empty.workloads = 0
        return full, empty

    def ready_among(self, ranks: "SortedList[Rank]") -> int:
        """How many of one LocalQueue's Workloads are ready. At rest one of the shortcuts nearly always applies."""
        ready = self.ready.workloads
        if ready == len(self.entries) or len(ranks) == len(self.entries):
            return min(ready, len(ranks))
        if ready < len(ranks):
            lanes = [self.entries[front[3]].lane for _, front in self.ready.fronts]
            return sum(rank in ranks for lane in lanes if lane for rank in lane.ranks)
        return sum(1 for rank in ranks if (lane := self.entries[rank[3]].lane) and lane.shelf is self.ready)

    def forget_trials(self) -> None:
        for shape in self._shapes.values():
            shape.last_fit = None
        if self.owes_reasons:
            lanes = (lane for lanes in self._lanes.values() for lane in lanes.values())
            self.untried = {lane for lane in lanes if lane.shelf is not self.idle}

    def waive_reasons(self) -> None:
        """For a copy, where nobody is told why: a hopeless backlog then need not be tried lane by lane."""
        self.owes_reasons = False
        self.untried = set()

    def set_usage(self, apart: str, usage: float) -> None:
        for lane in self._lanes.get(apart, {}).values():
            lane.shelf.take(lane)
            lane.usage = usage
            lane.shelf.put(lane)

    def tighten_floor(self) -> bool:
        """Raise the floor, if shapes have left since it was last exact, and say whether it rose."""
        before = self.floor
        if self._floor_is_loose:
            self.floor, self._floor_is_loose = floor(each for each in self._shapes.values() if each.members), False
        return self.floor != before

"""The order in which a ClusterQueue's Workloads will be tried, parked ones included, without sorting them."""

import heapq
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import groupby, islice

from sortedcontainers import SortedList

from kueue.scheduler.figures import Position
from kueue.scheduler.line import Rank
from kueue.scheduler.records import Local, Queue


class _Tier:
    """Workloads that admission fair sharing does not tell apart: the sticky one first, then by rank."""

    def __init__(self, queue: Queue, lists: "list[SortedList[Rank]]") -> None:
        self._all = queue.line.order
        self._lists = lists
        sticky = queue.line.sticky
        self._sticky = sticky.rank if sticky and any(sticky.rank in ranks for ranks in lists) else None
        self.size = sum(map(len, lists))

    def index(self, rank: Rank) -> int:
        if rank == self._sticky:
            return 0
        return self._before(rank) + (self._sticky is not None and rank < self._sticky)

    def starting_at(self, offset: int) -> Iterator[Rank]:
        if self._sticky is not None:
            if offset == 0:
                yield self._sticky
            elif offset <= self._before(self._sticky):
                offset -= 1
        if offset >= self.size:
            return
        first = self._all[bisect_left(self._all, offset, key=self._before)]
        merged = heapq.merge(*(ranks.irange(first) for ranks in self._lists))
        yield from (rank for rank in merged if rank != self._sticky)

    def _before(self, rank: Rank) -> int:
        return sum(ranks.bisect_left(rank) for ranks in self._lists)


class Pages:
    def __init__(self, queue: Queue, locals_by_key: Mapping[str, Local]) -> None:
        self._queue = queue
        self._locals = locals_by_key
        self._tiers = {0.0: _Tier(queue, [queue.line.order])}
        if queue.usage_based:
            members = sorted((locals_by_key[key] for key in queue.locals), key=lambda local: local.usage)
            tiers = groupby(members, key=lambda local: local.usage)
            self._tiers = {usage: _Tier(queue, [local.order for local in tier]) for usage, tier in tiers}

    def of_cluster_queue(self, offset: int, limit: int) -> list[Position]:
        ranks: list[Rank] = []
        skip = offset
        for tier in self._tiers.values():
            ranks += islice(tier.starting_at(skip), min(tier.size, limit - len(ranks)))
            skip = max(0, skip - tier.size)
        return [self.position(rank[3], index) for index, rank in enumerate(ranks, offset)]

    def of_local_queue(self, local: Local, offset: int, limit: int) -> list[Position]:
        tier = _Tier(self._queue, [local.order])
        return [self.position(rank[3]) for rank in islice(tier.starting_at(offset), min(tier.size, limit))]

    def position(self, key: str, in_cluster_queue: int | None = None) -> Position:
        entry = self._queue.line.entries[key]
        local = self._locals[entry.fact.local_queue]
        if in_cluster_queue is None:
            own = local.usage if self._queue.usage_based else 0.0
            ahead = sum(tier.size for usage, tier in self._tiers.items() if usage < own)
            in_cluster_queue = ahead + self._tiers[own].index(entry.rank)
        return Position(entry.fact, in_cluster_queue, _Tier(self._queue, [local.order]).index(entry.rank))

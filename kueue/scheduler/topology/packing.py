"""This module spreads a number of Pods over a tree of domains whose capacities are known.

Slices only round each capacity down, from the finest up. So if the Pods fit in a domain, any descent that stays within
the capacities succeeds, and the order of the choices decides only how tight the result is.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from kueue.scheduler.topology.domains import Domain, Values

PodCounts = dict[Domain, int]


@dataclass(frozen=True, slots=True)
class PackingRequest:
    """A topology request in terms of one tree. A depth counts levels, and the root's is 0."""

    count: int
    depth: int  # A single domain that fits all the Pods is sought at this depth first.
    widest: int  # The search goes up no further than this depth.
    slices: tuple[tuple[int, int], ...] = ()  # Each layer of slices has a depth and a size, the coarsest first.
    smallest_first: bool = False

    @property
    def rounded(self) -> int:
        """This is the count in whole slices, since a last slice that is short of Pods still needs room for all."""
        size = self.slices[0][1] if self.slices else 1
        return -(-self.count // size) * size


class Packing:
    def __init__(self, request: PackingRequest, root: Domain, leaf_depth: int, capacity: Mapping[Domain, int]) -> None:
        self._request = request
        self._root = root
        self._leaf_depth = leaf_depth
        self._capacity = capacity
        self.room = _in_slices(root, request.slices, capacity) if request.slices else capacity

    def pack(self) -> PodCounts | None:
        """Return the number of Pods in each leaf, in label order, or None if they do not fit."""
        request, room, count = self._request, self.room, self._request.rounded
        if room[self._root] < count:
            return None
        for depth in range(request.depth, request.widest - 1, -1):
            domains = self._root.below(depth)
            if fitting := [domain for domain in domains if room[domain] >= count]:
                return self._descend({min(fitting, key=self._size): count})
            if request.smallest_first:
                return self._descend(self._smallest_first(domains, count))
        return None

    def fits(self) -> bool:
        """Return True if `pack` would succeed."""
        return (
            max(map(self.room.__getitem__, self._root.below(self._request.widest)), default=0) >= self._request.rounded
        )

    def largest(self) -> Domain | None:
        """Return the domain with the most room, at the widest level that the request allows."""
        return min(self._root.below(self._request.widest), key=self._size_descending, default=None)

    def best_fit(self, domains: Iterable[Domain], count: int) -> PodCounts:
        """Fill the largest domains whole, and put the rest in the smallest one that fits them."""
        room = self.room
        useful = sorted((domain for domain in domains if room[domain]), key=self._size_descending)
        counts, index = {}, 0
        while room[useful[index]] < count:
            counts[useful[index]] = room[useful[index]]
            count -= room[useful[index]]
            index += 1
        return counts | {min((each for each in useful[index:] if room[each] >= count), key=self._size): count}

    def _smallest_first(self, domains: Iterable[Domain], count: int) -> PodCounts:
        room = self.room
        return _take(sorted((domain for domain in domains if room[domain]), key=self._size), room.__getitem__, count)

    def _descend(self, counts: PodCounts) -> PodCounts:
        """Go down to the leaves. Above the slices' level, domains pool their children. Below it, gaps fill first."""
        request = self._request
        pooled_to = request.slices[0][0] if request.slices else self._leaf_depth
        fill = self._smallest_first if request.smallest_first else self.best_fit
        for depth in range(len(next(iter(counts)).path), self._leaf_depth):
            if depth < pooled_to:
                counts = fill([child for each in counts for child in each.children.values()], request.rounded)
            else:
                parts = [self._smallest_first(parent.children.values(), count) for parent, count in counts.items()]
                counts = {child: count for part in parts for child, count in part.items()}
        return in_label_order(counts, request.count)

    def _size(self, domain: Domain) -> tuple[int, int, Values]:
        return self.room[domain], self._capacity[domain], domain.path

    def _size_descending(self, domain: Domain) -> tuple[int, int, Values]:
        return -self.room[domain], self._capacity[domain], domain.path


def in_label_order(counts: PodCounts, count: int) -> PodCounts:
    """Return the first `count` places, in the order of the leaves' labels."""
    return _take(sorted(counts, key=lambda leaf: leaf.path), counts.__getitem__, count)


def _take(domains: Iterable[Domain], room: Callable[[Domain], int], count: int) -> PodCounts:
    counts = {}
    for domain in domains:
        counts[domain] = min(count, room(domain))
        if not (count := count - counts[domain]):
            break
    return counts


def _in_slices(root: Domain, slices: Sequence[tuple[int, int]], capacity: Mapping[Domain, int]) -> dict[Domain, int]:
    """Return how many Pods fit in each domain in whole slices."""
    room, sizes, finest = dict(capacity), dict(slices), slices[-1][0]
    for depth in range(finest, len(root.path) - 1, -1):
        size = sizes.get(depth, 1)
        for domain in root.below(depth):
            total = room[domain] if depth == finest else sum(map(room.__getitem__, domain.children.values()))
            room[domain] = total - total % size
    return room


def nests(slices: Sequence[tuple[int, int]]) -> bool:
    """Return True if each layer lies below the one before, and its size divides that one's."""
    if any(size < 1 for _, size in slices):
        return False
    return all(depth < inner and size % part == 0 for (depth, size), (inner, part) in pairwise(slices))

"""Spreads a number of Pods over a tree whose domains' capacities are known.

Slices only round each capacity down, from the finest up. So if a domain holds the Pods, any descent that stays within
the capacities succeeds, and the order of the choices decides only how tight the result is.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from kueue.scheduler.topology.layout import Domain, Values

Shares = dict[Domain, int]


@dataclass(frozen=True, slots=True)
class Order:
    """A request in terms of one tree. A depth counts levels: the root's is 0."""

    count: int
    depth: int  # Where to look for a single domain first.
    widest: int  # And where last.
    slices: tuple[tuple[int, int], ...] = ()  # (depth, size), from coarse to fine.
    smallest_first: bool = False

    @property
    def rounded(self) -> int:
        """A last slice that is short of Pods still needs room for a whole one."""
        size = self.slices[0][1] if self.slices else 1
        return -(-self.count // size) * size


class Packing:
    def __init__(self, order: Order, root: Domain, leaf_depth: int, holds: Mapping[Domain, int]) -> None:
        self._order = order
        self._root = root
        self._leaf_depth = leaf_depth
        self._holds = holds
        self.room = _in_slices(root, order.slices, holds) if order.slices else holds

    def pack(self) -> Shares | None:
        """By leaf, in label order."""
        order, room, count = self._order, self.room, self._order.rounded
        if room[self._root] < count:
            return None
        for depth in range(order.depth, order.widest - 1, -1):
            domains = self._root.below(depth)
            if fitting := [domain for domain in domains if room[domain] >= count]:
                return self._descend({min(fitting, key=self._size): count})
            if order.smallest_first:
                return self._descend(self._smallest_first(domains, count))
        return None

    def fits(self) -> bool:
        """Whether `pack` would succeed."""
        return max(map(self.room.__getitem__, self._root.below(self._order.widest)), default=0) >= self._order.rounded

    def largest(self) -> Domain | None:
        """At the widest level that would do."""
        return min(self._root.below(self._order.widest), key=self._size_descending, default=None)

    def best_fit(self, domains: Iterable[Domain], count: int) -> Shares:
        """The largest domains whole, and the rest in the smallest that holds it."""
        room = self.room
        useful = sorted((domain for domain in domains if room[domain]), key=self._size_descending)
        shares, index = {}, 0
        while room[useful[index]] < count:
            shares[useful[index]] = room[useful[index]]
            count -= room[useful[index]]
            index += 1
        return shares | {min((each for each in useful[index:] if room[each] >= count), key=self._size): count}

    def _smallest_first(self, domains: Iterable[Domain], count: int) -> Shares:
        room = self.room
        return _take(sorted((domain for domain in domains if room[domain]), key=self._size), room.__getitem__, count)

    def _descend(self, shares: Shares) -> Shares:
        """Down to the slices' level the chosen domains pool their children. Inside a slice's, gaps are filled first."""
        order = self._order
        pooled_to = order.slices[0][0] if order.slices else self._leaf_depth
        fill = self._smallest_first if order.smallest_first else self.best_fit
        for depth in range(len(next(iter(shares)).path), self._leaf_depth):
            if depth < pooled_to:
                shares = fill([child for each in shares for child in each.children.values()], order.rounded)
            else:
                parts = [self._smallest_first(parent.children.values(), count) for parent, count in shares.items()]
                shares = {child: count for part in parts for child, count in part.items()}
        return in_label_order(shares, order.count)

    def _size(self, domain: Domain) -> tuple[int, int, Values]:
        return self.room[domain], self._holds[domain], domain.path

    def _size_descending(self, domain: Domain) -> tuple[int, int, Values]:
        return -self.room[domain], self._holds[domain], domain.path


def in_label_order(shares: Shares, count: int) -> Shares:
    """The first `count` places."""
    return _take(sorted(shares, key=lambda leaf: leaf.path), shares.__getitem__, count)


def _take(domains: Iterable[Domain], room: Callable[[Domain], int], count: int) -> Shares:
    shares = {}
    for domain in domains:
        shares[domain] = min(count, room(domain))
        if not (count := count - shares[domain]):
            break
    return shares


def _in_slices(root: Domain, slices: Sequence[tuple[int, int]], holds: Mapping[Domain, int]) -> dict[Domain, int]:
    """How many Pods each domain holds in whole slices."""
    room, sizes, finest = dict(holds), dict(slices), slices[-1][0]
    for depth in range(finest, len(root.path) - 1, -1):
        size = sizes.get(depth, 1)
        for domain in root.below(depth):
            total = room[domain] if depth == finest else sum(map(room.__getitem__, domain.children.values()))
            room[domain] = total - total % size
    return room


def nests(slices: Sequence[tuple[int, int]]) -> bool:
    """Whether each layer lies below the one before, and divides it."""
    if any(size < 1 for _, size in slices):
        return False
    return all(depth < inner and size % part == 0 for (depth, size), (inner, part) in pairwise(slices))

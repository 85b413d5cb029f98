"""Places a single leader Pod in one domain with its workers.

A leader costs its leaf some workers. So a domain holds the leader and as many workers as it would without it, less the
lowest cost among its leaves.
"""

from collections.abc import Sequence
from itertools import groupby

from kueue.scheduler.topology.layout import Domain, Gauge, Layout, Leaf, Need, per_pod
from kueue.scheduler.topology.packing import Order, Packing, Shares, in_label_order


class Pairing:
    def __init__(self, layout: Layout, order: Order, workers: Need, leader: Need) -> None:
        self._layout = layout
        self._order = order
        self._leader = Gauge(leader, layout.flavor)
        self._idle = workers.idle
        self._holds = layout.survey(workers).holds
        self._packing = Packing(order, layout.root, layout.depth, self._holds)
        taken = per_pod(leader.footprint)
        self._amounts = [(name, taken.get(name, 0), each) for name, each in per_pod(workers.footprint).items()]
        self._highest_cost = max(-(-ahead // each) for _, ahead, each in self._amounts)
        self._costs: dict[Domain, int | None] = {}  # None for a leaf that cannot hold the leader.

    def pack(self) -> tuple[Domain, Shares] | None:
        """The leader's leaf and the workers' shares."""
        for depth in range(self._order.depth, self._order.widest - 1, -1):
            if domain := self._tightest(self._layout.root.below(depth)):
                return self._descend(domain)
        return None

    def _descend(self, seat: Domain) -> tuple[Domain, Shares]:
        """Best fit, level by level, in which the leader's domain is chosen first."""
        count, holds = self._order.count, self._holds
        shares = {seat: count}
        for _ in range(len(seat.path), self._layout.depth):
            pool = [child for domain in shares for child in domain.children.values()]
            if alone := self._tightest(pool):
                seat, shares = alone, {alone: count}
                continue
            spare, beside = sum(map(holds.__getitem__, pool)) - count, self._beside_leader(pool)
            affordable = (domain for domain, workers in beside.items() if holds[domain] - workers <= spare)
            seat = min(affordable, key=lambda domain: (-beside[domain], domain.path))
            others = [domain for domain in pool if domain is not seat]
            shares = {seat: beside[seat]} | self._packing.best_fit(others, count - beside[seat])
        return seat, in_label_order({leaf: workers for leaf, workers in shares.items() if workers}, count)

    def _tightest(self, domains: Sequence[Domain]) -> Domain | None:
        """Of those that hold everything. The roomier ones are not looked into once they cannot win."""
        count, holds = self._order.count, self._holds.__getitem__
        fitting: dict[Domain, int] = {}
        for room, alike in groupby(sorted((each for each in domains if holds(each) >= count), key=holds), holds):
            if fitting and room - self._highest_cost > min(fitting.values()):
                break
            fitting |= {each: workers for each, workers in self._beside_leader(list(alike)).items() if workers >= count}
        return min(fitting, key=lambda domain: (fitting[domain], domain.path), default=None)

    def _beside_leader(self, domains: Sequence[Domain]) -> dict[Domain, int]:
        """How many workers each holds as well, for those that hold the leader."""
        leaves, costs = {domain: domain.below(self._layout.depth) for domain in domains}, self._costs
        self._price([leaf for each in leaves.values() for leaf in each if leaf not in costs and isinstance(leaf, Leaf)])
        priced = (
            (domain, [cost for leaf in each if (cost := costs[leaf]) is not None]) for domain, each in leaves.items()
        )
        return {domain: self._holds[domain] - min(found) for domain, found in priced if found}

    def _price(self, leaves: list[Leaf]) -> None:
        rooms = [leaf.usable if self._idle else leaf.free for leaf in leaves]
        columns = [[(room.get(name, 0) - ahead) // each for room in rooms] for name, ahead, each in self._amounts]
        beside = map(min, zip(*columns, strict=True))
        for leaf, seats, workers in zip(leaves, self._leader.count(leaves), beside, strict=True):
            self._costs[leaf] = max(0, self._holds[leaf] - max(0, workers)) if seats else None

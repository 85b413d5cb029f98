"""Places a single leader Pod in one domain with its workers."""

from collections import ChainMap

from kueue.scheduler.topology.layout import Domain, Layout, Leaf, Need, per_pod, pods_held
from kueue.scheduler.topology.packing import Order, Packing, Shares


class Pairing:
    def __init__(self, layout: Layout, order: Order, workers: Need, leader: Need) -> None:
        self._layout = layout
        self._order = order
        self._holds = layout.survey(workers).holds
        self._packing = Packing(order, layout.root, layout.depth, self._holds)
        seats = layout.survey(leader).holds
        self._costs = self._displaced([leaf for leaf in layout.leaves.values() if seats[leaf]], workers, leader)
        self._least: dict[Domain, int] = {}  # The lowest cost in each domain that can seat the leader.
        for leaf, cost in self._costs.items():
            for domain in leaf.lineage():
                if self._least.get(domain, cost + 1) <= cost:
                    break
                self._least[domain] = cost

    def pack(self) -> tuple[Domain, Shares] | None:
        """The leader's leaf and the workers' shares."""
        for depth in range(self._order.depth, self._order.widest - 1, -1):
            if domain := self._tightest(self._layout.root.below(depth)):
                while narrower := self._tightest(list(domain.children.values())):
                    domain = narrower
                return self._within(domain)
        return None

    def _displaced(self, leaves: list[Leaf], workers: Need, leader: Need) -> dict[Domain, int]:
        """How many workers fewer each leaf holds with the leader in it."""
        taken = per_pod(leader.footprint)
        rooms = (leaf.usable if workers.idle else leaf.free for leaf in leaves)
        left = pods_held(
            [room | {name: room[name] - taken[name] for name in taken} for room in rooms], workers.footprint
        )
        return {leaf: max(0, self._holds[leaf] - count) for leaf, count in zip(leaves, left, strict=True)}

    def _tightest(self, domains: list[Domain]) -> Domain | None:
        least, count = self._least, self._order.count
        fitting = (domain for domain in domains if domain in least and self._holds[domain] - least[domain] >= count)
        return self._packing.tightest(fitting, count)

    def _within(self, domain: Domain) -> tuple[Domain, Shares]:
        holds, costs, alone = self._holds, self._costs, self._packing.within(domain)
        near = {each for leaf in alone for each in leaf.lineage()}

        def awkwardness(leaf: Domain) -> tuple[object, ...]:
            distance = sum(each not in near for each in leaf.lineage())
            return holds[leaf] - costs[leaf] < alone.get(leaf, 0), distance, costs[leaf], leaf.path

        spare = holds[domain] - self._order.count
        seats = (leaf for leaf in domain.below(self._layout.depth) if costs.get(leaf, spare + 1) <= spare)
        seat = min(seats, key=awkwardness)
        less = ChainMap({each: holds[each] - costs[seat] for each in seat.lineage()}, holds)
        return seat, Packing(self._order, domain, self._layout.depth, less).within(domain)

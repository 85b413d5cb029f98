"""This module places a single leader Pod in one domain with its workers.

A leader takes the room of some workers in its leaf, and that number is the leaf's cost. So a domain fits the leader and
as many workers as it would without it, less the lowest cost among its leaves.
"""

from collections.abc import Sequence
from itertools import groupby

from kueue.scheduler.topology.domains import Domain, DomainTree, Leaf, PodCounter, PodRequirements, per_pod
from kueue.scheduler.topology.packing import Packing, PackingRequest, PodCounts, in_label_order


class LeaderPacking:
    def __init__(
        self, tree: DomainTree, request: PackingRequest, workers: PodRequirements, leader: PodRequirements
    ) -> None:
        self._tree = tree
        self._request = request
        self._leader = PodCounter(leader, tree.flavor)
        self._idle = workers.idle
        self._capacity = tree.capacities(workers).capacity
        self._packing = Packing(request, tree.root, tree.depth, self._capacity)
        taken = per_pod(leader.footprint)
        self._amounts = [(name, taken.get(name, 0), each) for name, each in per_pod(workers.footprint).items()]
        self._highest_cost = max(-(-ahead // each) for _, ahead, each in self._amounts)
        # These are the costs of the leaves that have been looked at. A leaf that cannot fit the leader has None.
        self._costs: dict[Domain, int | None] = {}

    def pack(self) -> tuple[Domain, PodCounts] | None:
        """Return the leader's leaf and the number of workers in each leaf, or None if they do not fit."""
        for depth in range(self._request.depth, self._request.widest - 1, -1):
            if domain := self._tightest(self._tree.root.below(depth)):
                return self._descend(domain)
        return None

    def _descend(self, leader_domain: Domain) -> tuple[Domain, PodCounts]:
        """Choose the best fit at each level down to the leaves, with the leader's domain first."""
        count, capacity = self._request.count, self._capacity
        counts = {leader_domain: count}
        for _ in range(len(leader_domain.path), self._tree.depth):
            pool = [child for domain in counts for child in domain.children.values()]
            if alone := self._tightest(pool):
                leader_domain, counts = alone, {alone: count}
                continue
            spare, beside = sum(map(capacity.__getitem__, pool)) - count, self._beside_leader(pool)
            affordable = (domain for domain, workers in beside.items() if capacity[domain] - workers <= spare)
            leader_domain = min(affordable, key=lambda domain: (-beside[domain], domain.path))
            others = [domain for domain in pool if domain is not leader_domain]
            counts = {leader_domain: beside[leader_domain]} | self._packing.best_fit(
                others, count - beside[leader_domain]
            )
        return leader_domain, in_label_order({leaf: workers for leaf, workers in counts.items() if workers}, count)

    def _tightest(self, domains: Sequence[Domain]) -> Domain | None:
        """Return the smallest domain that fits everything. Larger ones are not looked into once they cannot win."""
        count, capacity = self._request.count, self._capacity.__getitem__
        fitting: dict[Domain, int] = {}
        for room, alike in groupby(
            sorted((each for each in domains if capacity(each) >= count), key=capacity), capacity
        ):
            if fitting and room - self._highest_cost > min(fitting.values()):
                break
            fitting |= {each: workers for each, workers in self._beside_leader(list(alike)).items() if workers >= count}
        return min(fitting, key=lambda domain: (fitting[domain], domain.path), default=None)

    def _beside_leader(self, domains: Sequence[Domain]) -> dict[Domain, int]:
        """Return, for each domain that fits the leader, how many workers fit beside it."""
        leaves, costs = {domain: domain.below(self._tree.depth) for domain in domains}, self._costs
        self._price([leaf for each in leaves.values() for leaf in each if leaf not in costs and isinstance(leaf, Leaf)])
        priced = (
            (domain, [cost for leaf in each if (cost := costs[leaf]) is not None]) for domain, each in leaves.items()
        )
        return {domain: self._capacity[domain] - min(found) for domain, found in priced if found}

    def _price(self, leaves: list[Leaf]) -> None:
        rooms = [leaf.usable if self._idle else leaf.free for leaf in leaves]
        columns = [[(room.get(name, 0) - ahead) // each for room in rooms] for name, ahead, each in self._amounts]
        beside = map(min, zip(*columns, strict=True))
        for leaf, leaders, workers in zip(leaves, self._leader.count(leaves), beside, strict=True):
            self._costs[leaf] = max(0, self._capacity[leaf] - max(0, workers)) if leaders else None

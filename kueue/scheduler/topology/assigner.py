"""Finds the domains for a Workload's pod sets, on the ground as it stands."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from kueue.scheduler.model.inputs import HOSTNAME, Flavor, PodSet, TopologyAssignment, TopologyRequest
from kueue.scheduler.model.reasons import NoFit, NoRoom, Obstacle, Unplaceable
from kueue.scheduler.topology.layout import Domain, Layout, Leaf, Need, per_pod
from kueue.scheduler.topology.leaders import Pairing
from kueue.scheduler.topology.nodes import NodeCache
from kueue.scheduler.topology.packing import Order, Packing, Shares, nests

TopologyAssignments = tuple[TopologyAssignment, ...]

_UNCONSTRAINED = TopologyRequest()


@dataclass(frozen=True, slots=True)
class Ask:
    """A pod set, or a group of them, with its flavor."""

    pod_sets: tuple[PodSet, ...]  # With the counts to place, the smallest first.
    flavor: Flavor  # The one that has a topology.
    flavors: tuple[str, ...]  # All that it has quota in.


@dataclass(frozen=True, slots=True)
class TopologyAssigner:
    nodes: NodeCache
    pack_unconstrained: bool

    def find(self, asks: Sequence[Ask], idle: bool = False) -> TopologyAssignments | NoFit:
        """Each ask sees what the earlier ones took. With `idle`, each is alone on nodes that have no reservations."""
        sites: list[TopologyAssignment] = []
        charged: list[TopologyAssignment] = []
        try:
            for ask in asks:
                if not idle:
                    self.nodes.charge(sites[len(charged) :], 1)
                    charged = list(sites)
                found = self._find(ask, idle)
                if not isinstance(found, tuple):
                    return NoFit(ask.pod_sets[-1].name, (found,))
                sites += found
            return tuple(sorted(sites, key=lambda site: site.pod_set))
        finally:
            self.nodes.charge(charged, -1)

    def would_find(self, asks: Sequence[Ask]) -> bool:
        """A search for victims asks this very often, and for one pod set the capacities alone answer it."""
        if len(asks) > 1 or len(asks[0].pod_sets) > 1:
            return not isinstance(self.find(asks), NoFit)
        layout, (pod_set,) = self.nodes.layout(asks[0].flavor), asks[0].pod_sets
        order = self.order(pod_set, layout.flavor.levels)
        return Packing(order, layout.root, layout.depth, layout.survey(need_of(pod_set)).holds).fits()

    def has_room(self, asks: Sequence[Ask], sites: TopologyAssignments) -> bool:
        """Whether sites that were found a moment ago are still free."""
        layouts = {pod_set.name: self.nodes.layout(ask.flavor) for ask in asks for pod_set in ask.pod_sets}
        self.nodes.charge(sites, 1)
        fits = all(
            layouts[site.pod_set].leaves[address].free[resource] >= 0
            for site in sites
            for resource in per_pod(site.footprint)
            for address, _ in site.domains
        )
        self.nodes.charge(sites, -1)
        return fits

    def order(self, pod_set: PodSet, levels: Sequence[str]) -> Order:
        request = pod_set.topology or _UNCONSTRAINED
        slices = tuple((levels.index(level) + 1, size) for level, size in request.slices)
        if request.level is None:
            return Order(pod_set.count, 1 if slices else len(levels), 0, slices, self.pack_unconstrained)
        depth = levels.index(request.level) + 1
        return Order(pod_set.count, depth, depth if request.required else 0, slices)

    def _find(self, ask: Ask, idle: bool) -> TopologyAssignments | Obstacle:
        layout, (*leaders, workers) = self.nodes.layout(ask.flavor), ask.pod_sets
        order, need = self.order(workers, ask.flavor.levels), need_of(workers, idle)
        if problem := _problem(order, leaders):
            return Unplaceable(ask.flavor.name, problem)
        if not leaders:
            if shares := Packing(order, layout.root, layout.depth, layout.survey(need).holds).pack():
                return (site_of(workers, ask, layout, shares),)
        elif flavor_resource := Pairing(layout, order, need, need_of(leaders[0], idle)).pack():
            return site_of(leaders[0], ask, layout, {flavor_resource[0]: 1}), site_of(
                workers, ask, layout, flavor_resource[1]
            )
        return no_room(layout, layout.root, order, need, with_leader=bool(leaders))


def need_of(pod_set: PodSet, idle: bool = False) -> Need:
    return Need(pod_set.on_node, pod_set.placement, idle)


def site_of(pod_set: PodSet, ask: Ask, layout: Layout, shares: Shares) -> TopologyAssignment:
    domains = tuple((leaf.address, count) for leaf, count in shares.items() if isinstance(leaf, Leaf))
    return TopologyAssignment(pod_set.name, ask.flavors, layout.named_levels, pod_set.on_node, domains)


def no_room(layout: Layout, root: Domain, order: Order, need: Need, with_leader: bool = False) -> NoRoom:
    levels, depth = layout.flavor.levels, max(order.widest, len(root.path))
    packing = Packing(replace(order, widest=depth), root, layout.depth, layout.survey(need).holds)
    largest = packing.largest()
    return NoRoom(
        flavor=layout.flavor.name,
        level=levels[depth - 1] if depth else None,
        wanted=order.count,
        largest=largest.path if largest else (),
        room=packing.room[largest] if largest else 0,
        nodes=len(layout.leaf_of),
        barred=layout.survey(need).barred if levels[-1] == HOSTNAME else 0,
        slices=tuple((levels[at - 1], size) for at, size in order.slices),
        with_leader=with_leader,
        idle=need.idle,
        lacking=() if layout.survey(need).holds[layout.root] else layout.beyond_every_node(need.footprint),
    )


def absent_level(request: TopologyRequest, levels: Collection[str]) -> str | None:
    named: Iterable[str | None] = (request.level, *(level for level, _ in request.slices))
    return next((level for level in named if level is not None and level not in levels), None)


def _problem(order: Order, leaders: Sequence[PodSet]) -> str | None:
    if leaders and (len(leaders) > 1 or leaders[0].count != 1 or order.slices):
        return "a group must be two pod sets without slices, and one of them a single Pod"
    if not nests(order.slices):
        return "each layer of slices must lie below the one before it, with a size that divides that one's"
    if order.slices and order.slices[0][0] < order.depth:
        return "the slices' level is above the pod set's own"
    return None

"""Moves the Pods of one failed host, and no others, without breaking what their pod sets were promised."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from kueue.scheduler.model.inputs import PodSet, TopologyAssignment
from kueue.scheduler.model.reasons import NoFit, Obstacle, Unplaceable
from kueue.scheduler.topology.assigner import Ask, TopologyAssigner, TopologyAssignments, need_of, no_room, site_of
from kueue.scheduler.topology.layout import Domain, Layout, Values
from kueue.scheduler.topology.packing import Order, Packing

_MORE_THAN_ANY_NODE_HOLDS = 2**62


def replace_host(
    assigner: TopologyAssigner, asks: Sequence[Ask], sites: TopologyAssignments, host: str
) -> TopologyAssignments | NoFit:
    """`sites` are already charged to the ground. The new hosts take the old one's place, so ranks stay as they are."""
    nodes, failed = assigner.nodes, (host,)
    by_name = {site.pod_set: site for site in sites}
    charged = [replace(site, footprint=(), domains=((failed, _MORE_THAN_ANY_NODE_HOLDS),)) for site in sites]
    nodes.charge(charged, 1)
    try:
        for ask, pod_set in ((each, member) for each in asks for member in reversed(each.pod_sets)):
            site = by_name.get(pod_set.name)
            if site is None or failed not in dict(site.domains):
                continue
            group = [by_name[each.name] for each in ask.pod_sets if each.name in by_name]
            found = _move(assigner, ask, replace(pod_set, count=dict(site.domains)[failed]), group, failed)
            if not isinstance(found, TopologyAssignment):
                return NoFit(pod_set.name, (found,))
            nodes.charge([found], 1)
            charged.append(found)
            by_name[pod_set.name] = _spliced(site, failed, found)
        return tuple(by_name.values())
    finally:
        nodes.charge(charged, -1)


def _move(
    assigner: TopologyAssigner, ask: Ask, moving: PodSet, group: Sequence[TopologyAssignment], failed: Values
) -> TopologyAssignment | Obstacle:
    layout = assigner.nodes.layout(ask.flavor)
    order, need = assigner.order(moving, ask.flavor.levels), need_of(moving)
    staying = [(address, count) for site in group for address, count in site.domains if address != failed]
    bounds = _bounds(layout, order, staying)
    if bounds is None:
        return Unplaceable(ask.flavor.name, "the other nodes of its domain are not ready either")
    if depth := len(bounds.path):
        whole = tuple((at, size) for at, size in order.slices if at > depth)
        order = Order(order.count, depth, depth, whole)
    shares = Packing(order, bounds, layout.depth, layout.survey(need).holds).pack()
    return site_of(moving, ask, layout, shares) if shares else no_room(layout, bounds, order, need)


def _bounds(layout: Layout, order: Order, staying: Sequence[tuple[Values, int]]) -> Domain | None:
    """Where the moved Pods must stay. The failed host may be gone, so this is read from the hosts that are left."""
    for depth, size in reversed(order.slices):
        if order.count % size:
            return next((domain for domain, count in _totals(layout, staying, depth).items() if count % size), None)
    if order.widest and staying:
        return next(iter(_totals(layout, staying, order.widest)), None)
    return layout.root


def _totals(layout: Layout, domains: Sequence[tuple[Values, int]], depth: int) -> Counter[Domain]:
    totals: Counter[Domain] = Counter()
    for address, count in domains:
        if leaf := layout.leaves.get(address):
            totals[next(each for each in leaf.lineage() if len(each.path) == depth)] += count
    return totals


def _spliced(site: TopologyAssignment, failed: Values, moved: TopologyAssignment) -> TopologyAssignment:
    counts: Counter[Values] = Counter()
    for address, count in site.domains:
        counts.update(dict(moved.domains) if address == failed else {address: count})
    return replace(site, domains=tuple(counts.items()))

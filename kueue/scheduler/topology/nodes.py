"""The nodes, and all that takes room on them."""

from collections.abc import Iterable, Mapping
from typing import Any

from kueue.scheduler.model.inputs import HOSTNAME, Flavor, Node, TopologyAssignment
from kueue.scheduler.topology.layout import Amounts, Layout, Leaf, Values, per_pod

_SHARED = ""  # The scope of hosts, whose usage all flavors see.


class NodeCache:
    def __init__(self, share_hosts: bool) -> None:
        self.roomier = False  # Set by each change that may let a waiting Workload in.
        self.topology_assignments: dict[str, tuple[TopologyAssignment, ...]] = {}  # By Workload.
        self._share_hosts = share_hosts
        self._nodes: dict[str, Node] = {}
        self._loads: dict[str, Mapping[str, int]] = {}  # By node.
        self._reserved: dict[str, dict[Values, Amounts]] = {}  # By scope and address.
        self._layouts: dict[str, Layout] = {}  # By flavor, made when first needed.

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_layouts": {}}

    def set_node(self, name: str, node: Node | None) -> None:
        """None for one that is gone, not ready or cordoned."""
        if self._nodes.get(name) == node:
            return
        self._nodes.pop(name, None)
        if node is not None:
            self._nodes[name] = node
            self.roomier = True
        for layout in self._layouts.values():
            for leaf in (layout.remove(name), None if node is None else layout.add(node)):
                if leaf is not None:
                    self._measure(layout, leaf)

    def set_load(self, node: str, load: Mapping[str, int]) -> None:
        """What the Pods on a node request, apart from those that a reservation accounts for."""
        before = self._loads.pop(node, {})
        if load:
            self._loads[node] = load
        self.roomier |= any(amount > load.get(resource, 0) for resource, amount in before.items())
        for layout in self._layouts.values():
            if leaf := layout.leaf_of.get(node):
                self._measure(layout, leaf)

    def occupy(self, key: str, sites: tuple[TopologyAssignment, ...]) -> None:
        self.topology_assignments[key] = sites
        self.charge(sites, 1)

    def vacate(self, key: str) -> None:
        self.charge(self.topology_assignments.pop(key), -1)
        self.roomier = True

    def charge(self, sites: Iterable[TopologyAssignment], sign: int) -> None:
        for site in sites:
            for scope in self._scopes(site.levels, site.flavors):
                self._charge(scope, site, sign)

    def layout(self, flavor: Flavor) -> Layout:
        layout = self._layouts.get(flavor.name)
        if layout is None or layout.flavor is not flavor:
            layout = self._layouts[flavor.name] = Layout(flavor)
            for node in self._nodes.values():
                layout.add(node)
            for leaf in layout.leaves.values():
                self._measure(layout, leaf)
        return layout

    def forget_flavor(self, name: str) -> None:
        self._layouts.pop(name, None)

    def _scopes(self, levels: Values, flavors: Values) -> Values:
        """Two flavors may have different nodes in one rack, so wider domains are never shared."""
        return (_SHARED,) if self._share_hosts and levels[-1] == HOSTNAME else flavors

    def _scope(self, layout: Layout) -> str:
        return self._scopes(layout.flavor.levels, (layout.flavor.name,))[0]

    def _charge(self, scope: str, site: TopologyAssignment, sign: int) -> None:
        reserved, each = self._reserved.setdefault(scope, {}), per_pod(site.footprint).items()
        for address, count in site.domains:
            amounts = reserved.setdefault(address, {})
            _add(amounts, each, sign * count)
            if not any(amounts.values()):
                del reserved[address]
        for layout in self._layouts.values():
            if self._scope(layout) == scope:
                found = [(leaf, count) for address, count in site.domains if (leaf := layout.leaves.get(address))]
                for leaf, count in found:
                    _add(leaf.free, each, -sign * count)
                layout.touch([leaf for leaf, _ in found])

    def _measure(self, layout: Layout, leaf: Leaf) -> None:
        leaf.usable = {}
        for node in leaf.nodes.values():
            _add(leaf.usable, node.allocatable, 1)
            if load := self._loads.get(node.name):
                _add(leaf.usable, load.items(), -1)
        leaf.free = dict(leaf.usable)
        if taken := self._reserved.get(self._scope(layout), {}).get(leaf.address):
            _add(leaf.free, taken.items(), -1)
        layout.touch((leaf,))


def _add(total: Amounts, amounts: Iterable[tuple[str, int]], times: int) -> None:
    for resource, amount in amounts:
        total[resource] = total.get(resource, 0) + amount * times

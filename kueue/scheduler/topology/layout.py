"""One flavor's nodes as a tree of domains, and how many Pods of a kind each domain holds.

A survey counts that once, for all domains. After that a change costs one path from a leaf to the root.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from kueue.scheduler.model.inputs import HOSTNAME, PODS, Flavor, Node, Requests
from kueue.selectors import Placement

Values = tuple[str, ...]
Amounts = dict[str, int]

MOST_SURVEYS = 64  # A size of Pod that waits has two: of the nodes as they are, and of idle ones.


class Domain:
    __slots__ = ("children", "parent", "path")

    def __init__(self, parent: "Domain | None", path: Values) -> None:
        self.parent = parent
        self.path = path  # Its label values, from the top level down. The root's is empty.
        self.children: dict[str, Domain] = {}

    def lineage(self) -> Iterator["Domain"]:
        """From itself up to the root."""
        domain: Domain | None = self
        while domain is not None:
            yield domain
            domain = domain.parent

    def below(self, depth: int) -> list["Domain"]:
        domains = [self]
        for _ in range(depth - len(self.path)):
            domains = [child for domain in domains for child in domain.children.values()]
        return domains


class Leaf(Domain):
    __slots__ = ("address", "free", "nodes", "usable")

    def __init__(self, parent: Domain, path: Values, address: Values) -> None:
        super().__init__(parent, path)
        self.address = address  # As an assignment names it.
        self.nodes: dict[str, Node] = {}
        self.usable: Amounts = {}  # What other Pods leave of its nodes.
        self.free: Amounts = {}  # What the reservations leave of that.


@dataclass(frozen=True, slots=True)
class Need:
    """All that decides how many Pods a leaf holds."""

    footprint: Requests
    placement: Placement
    idle: bool = False  # Count as if nothing were reserved.


class Gauge:
    """Counts the Pods of one kind that leaves hold."""

    def __init__(self, need: Need, flavor: Flavor) -> None:
        self.need = need
        self.allows = self._allows_host if flavor.levels[-1] == HOSTNAME else self._allows_domain
        self._flavor = flavor
        self._picky = bool(need.placement.node_selector.requirements or need.placement.affinity)

    def count(self, leaves: Sequence[Leaf]) -> list[int]:
        rooms = [leaf.usable for leaf in leaves] if self.need.idle else [leaf.free for leaf in leaves]
        counts, allows = pods_held(rooms, self.need.footprint), self.allows
        return [count if count and allows(leaf) else 0 for leaf, count in zip(leaves, counts, strict=True)]

    def _allows_host(self, leaf: Leaf) -> bool:
        placement = self.need.placement
        for node in leaf.nodes.values():
            repelled = node.taints and placement.untolerated(node.taints, self._flavor.tolerations)
            if not repelled and (not self._picky or placement.allows_node(node.name, node.labels)):
                return True
        return False

    def _allows_domain(self, leaf: Leaf) -> bool:
        """The Kubernetes scheduler chooses among its nodes, so only the domain's own labels count."""
        return self.need.placement.allows_flavor(dict(zip(self._flavor.levels, leaf.path, strict=True)))


class Survey:
    def __init__(self, need: Need, layout: "Layout") -> None:
        self.holds: dict[Domain, int] = {layout.root: 0}
        self.stale: set[Leaf] = set()
        self._gauge = Gauge(need, layout.flavor)
        self._leaves = layout.leaves
        self._barred: int | None = None
        leaves = list(layout.leaves.values())
        self.holds.update(zip(leaves, self._gauge.count(leaves), strict=True))
        for depth in reversed(range(layout.depth)):
            for domain in layout.root.below(depth):
                self.holds[domain] = sum(map(self.holds.__getitem__, domain.children.values()))

    def refresh(self) -> None:
        leaves, self.stale = list(self.stale), set()
        for leaf, count in zip(leaves, self._gauge.count(leaves), strict=True):
            self.set(leaf, count)

    def set(self, leaf: Leaf, count: int) -> None:
        holds = self.holds
        if (change := count - holds.get(leaf, 0)) or leaf not in holds:
            for domain in leaf.lineage():
                holds[domain] = holds.get(domain, 0) + change

    @property
    def barred(self) -> int:
        """How many hosts the Pods may not use, whatever room they have."""
        if self._barred is None:
            self._barred = sum(not self._gauge.allows(leaf) for leaf in self._leaves.values())
        return self._barred

    def forget_barred(self) -> None:
        self._barred = None


class Layout:
    def __init__(self, flavor: Flavor) -> None:
        self.flavor = flavor
        self.depth = len(flavor.levels)
        self.named_levels = named_levels(flavor.levels)
        self.root = Domain(None, ())
        self.leaves: dict[Values, Leaf] = {}  # By address.
        self.leaf_of: dict[str, Leaf] = {}  # By node.
        self._surveys: dict[Need, Survey] = {}  # The latest used last.

    def add(self, node: Node) -> Leaf | None:
        """None if the node is not one of the flavor's."""
        labels = node.labels
        if not self.flavor.node_labels.items() <= labels.items():
            return None
        try:
            path = tuple([labels[level] for level in self.flavor.levels])
        except KeyError:
            return None
        address = path[-len(self.named_levels) :]
        leaf = self.leaves.get(address) or self._grow(path, address)
        leaf.nodes[node.name] = node
        self.leaf_of[node.name] = leaf
        return leaf

    def remove(self, node: str) -> Leaf | None:
        """The node's leaf, if others are left in it."""
        for survey in self._surveys.values():
            survey.forget_barred()
        leaf = self.leaf_of.pop(node, None)
        if leaf is None:
            return None
        del leaf.nodes[node]
        if leaf.nodes:
            return leaf
        self._prune(leaf)
        return None

    def touch(self, leaves: Collection[Leaf]) -> None:
        for survey in self._surveys.values():
            survey.stale.update(leaves)

    def survey(self, need: Need) -> Survey:
        survey = self._surveys.pop(need, None) or Survey(need, self)
        self._surveys[need] = survey
        if len(self._surveys) > MOST_SURVEYS:
            del self._surveys[next(iter(self._surveys))]
        survey.refresh()
        return survey

    def beyond_every_node(self, footprint: Requests) -> Requests:
        def is_offered(resource: str, amount: int) -> bool:
            nodes = (leaf.nodes[name] for name, leaf in self.leaf_of.items())
            return any(name == resource and has >= amount for node in nodes for name, has in node.allocatable)

        return tuple(
            (resource, amount) for resource, amount in footprint if amount and not is_offered(resource, amount)
        )

    def _grow(self, path: Values, address: Values) -> Leaf:
        parent = self.root
        for depth, value in enumerate(path[:-1], 1):
            if value not in parent.children:
                parent.children[value] = Domain(parent, path[:depth])
            parent = parent.children[value]
        leaf = parent.children[path[-1]] = self.leaves[address] = Leaf(parent, path, address)
        return leaf

    def _prune(self, leaf: Leaf) -> None:
        del self.leaves[leaf.address]
        for survey in self._surveys.values():
            survey.set(leaf, 0)
            survey.stale.discard(leaf)
        for domain in leaf.lineage():
            if domain.parent is None or domain.children:
                break
            del domain.parent.children[domain.path[-1]]
            for survey in self._surveys.values():
                del survey.holds[domain]


def named_levels(levels: Values) -> Values:
    """Those that an assignment names: a host name says it all."""
    return levels[-1:] if levels[-1] == HOSTNAME else levels


def per_pod(footprint: Requests) -> Amounts:
    return {**{resource: amount for resource, amount in footprint if amount}, PODS: 1}


def pods_held(rooms: Sequence[Mapping[str, int]], footprint: Requests) -> list[int]:
    columns = [[room.get(name, 0) // amount for room in rooms] for name, amount in per_pod(footprint).items()]
    return [count if count > 0 else 0 for count in map(min, zip(*columns, strict=True))]

"""Links queues and cohorts into trees, and rebuilds just the trees that a change touches."""

from collections import Counter
from collections.abc import Iterator, Mapping

from kueue.scheduler import drains
from kueue.scheduler.facts import MOST_COHORT_LEVELS, ClusterQueue, Cohort, Flavor, Pair, Quota
from kueue.scheduler.records import Branch, Queue, Tree

_Pickled = tuple[dict[str, object], list[tuple[Branch, dict[str, object]]]]


class Forest:
    def __init__(self) -> None:
        self.queues: dict[str, Queue] = {}
        self.branches: dict[str, Branch] = {}
        self.stale: set[Queue | Branch] = set()
        self.faults: list[tuple[str, Exception]] = []  # The trees that could not be built, until someone is told.

    def __getstate__(self) -> _Pickled:
        return vars(self), [(branch, vars(branch)) for branch in self.branches.values()]

    def __setstate__(self, state: _Pickled) -> None:
        vars(self).update(state[0])
        for branch, contents in state[1]:
            vars(branch).update(contents)

    def queue(self, name: str) -> Queue:
        queue = self.queues.get(name)
        if queue is None:
            queue = self.queues[name] = Queue(name)
            self.stale.add(queue)
        return queue

    def branch(self, name: str) -> Branch:
        if name not in self.branches:
            self.branches[name] = Branch(name)
        return self.branches[name]

    def set_queue(self, queue: Queue, spec: ClusterQueue, exists: bool) -> None:
        if queue.spec.cohort:
            del self.branches[queue.spec.cohort].queues[queue.name]
            self.stale.add(self.branches[queue.spec.cohort])
        if (queue.spec.resource_groups, queue.spec.backfill) != (spec.resource_groups, spec.backfill):
            queue.reservation = None
        queue.spec, queue.exists, queue.weight = spec, exists, spec.weight
        queue.group_of = {name: i for i, group in enumerate(spec.resource_groups) for name in group.resources}
        if spec.cohort:
            self.branch(spec.cohort).queues[queue.name] = queue
        self.stale.add(queue)

    def set_branch(self, spec: Cohort, exists: bool) -> None:
        branch = self.branch(spec.name)
        if branch.spec.parent:
            del self.branches[branch.spec.parent].branches[branch.name]
            self.stale.add(self.branches[branch.spec.parent])
        branch.spec, branch.exists, branch.weight = spec, exists, spec.weight
        if spec.parent:
            self.branch(spec.parent).branches[branch.name] = branch
        self.stale.add(branch)

    def rebuild(self, flavors: Mapping[str, Flavor]) -> Iterator[Queue | Branch]:
        """Yields each node whose tree is new."""
        while self.stale:
            top, cycle = self._top(self.stale.pop())
            nodes = _descend(top)
            self.stale.difference_update(nodes)
            for node in nodes:
                node.tree.retired = True
            try:
                _grow(nodes, cycle, flavors)
            except Exception as fault:
                self.faults.append((top.name, fault))
                for node in nodes:
                    _plant([node], Tree(node, broken=True))
            if isinstance(top, Branch) and not top.exists and len(nodes) == 1:
                del self.branches[top.name]
            yield from nodes

    def _top(self, node: Queue | Branch) -> tuple[Queue | Branch, tuple[str, ...]]:
        climbed: dict[str, None] = {}
        while parent := (node.spec.cohort if isinstance(node, Queue) else node.spec.parent):
            if parent in climbed:
                names = list(climbed)
                cycle = names[names.index(parent) :]
                first = cycle.index(min(cycle))
                return self.branches[parent], (*cycle[first:], *cycle[:first])
            climbed[parent] = None
            node = self.branches[parent]
        return node, ()


def own_quotas(node: Queue | Branch) -> dict[Pair, Quota]:
    return {pair: quota for group in node.spec.resource_groups for pair, quota in group.quotas.items()}


def _children(node: Queue | Branch) -> list[Queue | Branch]:
    return [] if isinstance(node, Queue) else [*node.branches.values(), *node.queues.values()]


def _descend(top: Queue | Branch) -> list[Queue | Branch]:
    """Parents before children."""
    nodes = [top]
    for node in nodes:
        nodes.extend(child for child in _children(node) if child is not top)
    return nodes


def _grow(nodes: list[Queue | Branch], cycle: tuple[str, ...], flavors: Mapping[str, Flavor]) -> None:
    too_deep = not cycle and _levels(nodes) > MOST_COHORT_LEVELS
    for members in [[node] for node in nodes] if cycle or too_deep else [nodes]:
        tree = Tree(members[0], cycle, too_deep)
        _plant(members, tree)
        tree.drains = drains.survey(tree, flavors)
        tree.backfillers = [queue for queue in tree.queues if queue.spec.backfill and queue.spec.strict_fifo]
        tree.timed = bool(tree.drains or tree.backfillers)


def _levels(nodes: list[Queue | Branch]) -> int:
    levels: dict[str | None, int] = {None: 0}
    for node in nodes:
        if isinstance(node, Branch):
            levels[node.name] = levels[node.spec.parent or None] + 1
    return max(levels.values())


def _plant(nodes: list[Queue | Branch], tree: Tree) -> None:
    nodes[0].path = (nodes[0],)
    for node in reversed(nodes):
        children = _children(node) if tree.sound else []
        node.tree = tree
        node.height = max((child.height + 1 for child in children), default=0)
        node.open_accounts({} if tree.broken else own_quotas(node), children)
    for node in nodes:
        node.attach_accounts()
        if isinstance(node, Queue):
            node.charge(node.tally.reserved)
            tree.queues.append(node)
            tree.evicted.update((key, each) for key, each in node.running.items() if each.fact.evicted)
        elif tree.sound:
            tree.cohorts.append(node)
            _offer(node)


def _offer(branch: Branch) -> None:
    lendable: Counter[str] = Counter()
    for pair in list(branch.path[-1].accounts):
        lendable[pair[1]] += branch.account(pair).ceiling
    branch.lendable = dict(lendable)
    for child in _children(branch):
        child.path = (child, *branch.path)

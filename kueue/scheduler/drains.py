"""Drains: which quota they take away from a tree, and what still runs on it.

Quota that is taken away is counted as used in full. That leaves the others just what they would have without it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from kueue.scheduler.facts import Flavor, Pair, Reserved
from kueue.scheduler.quota import Account, Sketch
from kueue.scheduler.reasons import Drained, DrainedKind
from kueue.scheduler.records import Branch, Closure, Queue, Tree
from kueue.scheduler.victims import victim_order

Occupant = tuple[Reserved, Drained]


def survey(tree: Tree, flavors: Mapping[str, Flavor]) -> list[Closure]:
    """The drains that bear on a tree, the earliest first."""
    nodes: list[Queue | Branch] = [*tree.queues, *tree.cohorts]
    found = []
    for node in nodes:
        if drain := node.spec.drain:
            kind: DrainedKind = "ClusterQueue" if isinstance(node, Queue) else "Cohort"
            found.append(Closure(Drained(kind, node.name, drain.by), drain.evicts, node))
    for name in {flavor for flavor, _ in tree.root.accounts}:
        if name in flavors and (drain := flavors[name].drain):
            found.append(Closure(Drained("ResourceFlavor", name, drain.by), drain.evicts, None))
    return sorted(found, key=lambda each: (each.drained.by, each.drained.kind, each.drained.name))


def covers(closure: Closure, queue: Queue, flavor: str) -> bool:
    """Whether all that a queue runs in this flavor is on the drained quota."""
    return closure.drained.name == flavor if closure.node is None else closure.node in queue.path


def withhold(usage: Sketch, closures: Iterable[Closure]) -> None:
    nodes = [closure.node for closure in closures if closure.node is not None]
    for node in sorted(nodes, key=lambda node: -len(node.path)):
        unused = {pair: account.quota - usage.used(account) for pair, account in node.accounts.items()}
        usage.charge(node, {pair: amount for pair, amount in unused.items() if amount > 0})


def occupants(tree: Tree, closures: Sequence[Closure]) -> list[Occupant]:
    """Who must stop for these drains to be complete, each with the first drain that needs it to."""
    found, usage = [], Sketch()
    others: list[tuple[Reserved, Queue]] = []
    for queue in tree.queues:
        for running in queue.running.values():
            fact = running.fact
            over = (each for each in closures if any(covers(each, queue, flavor) for flavor, _ in fact.usage))
            if closure := next(over, None):
                found.append((fact, closure.drained))
                usage.charge(queue, fact.usage, -1)
            else:
                others.append((fact, queue))
    withhold(usage, closures)
    return sorted([*found, *_borrowers(usage, closures, others)], key=lambda each: each[0].key)


def _borrowers(usage: Sketch, closures: Sequence[Closure], others: list[tuple[Reserved, Queue]]) -> Iterator[Occupant]:
    """As few as make the rest fit, in the order of victims."""
    short = {account: closure.drained for closure in reversed(closures) for account in _lent_to(closure)}
    short = {account: drained for account, drained in short.items() if _is_overdrawn(usage, account)}
    if not short:
        return
    taken = []
    for fact, queue in sorted(others, key=lambda each: victim_order(each[0])):
        lenders = (each for pair, amount in fact.usage.items() if amount for each in _lenders(usage, queue, pair))
        if account := next((each for each in lenders if each in short and _is_overdrawn(usage, each)), None):
            taken.append((fact, queue, short[account]))
            usage.charge(queue, fact.usage, -1)
    relieved = [account for account in short if not _is_overdrawn(usage, account)]
    for fact, queue, drained in reversed(taken):
        usage.charge(queue, fact.usage)
        if len(relieved) < len(short) or any(_is_overdrawn(usage, account) for account in relieved):
            usage.charge(queue, fact.usage, -1)
            yield fact, drained


def _lent_to(closure: Closure) -> Iterator[Account]:
    for account in closure.node.accounts.values() if closure.node else ():
        while account.quota > account.kept and account.parent is not None:
            account = account.parent
            yield account


def _lenders(usage: Sketch, queue: Queue, pair: Pair) -> Iterator[Account]:
    account = queue.account(pair)
    while usage.used(account) > account.quota and account.parent is not None:
        account = account.parent
        yield account


def _is_overdrawn(usage: Sketch, account: Account) -> bool:
    limit = account.quota if account.parent is None else account.cap
    return limit is not None and usage.used(account) > limit

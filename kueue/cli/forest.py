"""Cohort trees from the stored objects, by the scheduler's own arithmetic."""

from collections.abc import Mapping, Sequence

from kueue.cli.tree import Line, Node, queue_node
from kueue.cluster.queue_facts import cluster_queue_fact, cohort_fact
from kueue.objects import Json, key_of
from kueue.scheduler.facts import Pair
from kueue.scheduler.forest import Forest
from kueue.scheduler.quota import Account, Sketch
from kueue.scheduler.records import Branch, Queue


def build_forest(queues: Sequence[Json], cohorts: Sequence[Json] | None) -> list[Node]:
    """The roots, by name. Without the Cohorts, which may hold quota, a member's headroom and loans stay unknown."""
    forest = Forest()
    for obj in cohorts or ():
        forest.set_branch(cohort_fact(obj), exists=True)
    for obj in queues:
        forest.set_queue(forest.queue(key_of(obj)), cluster_queue_fact(obj), exists=True)
    roots = _by_name([record for record in forest.rebuild({}) if len(record.path) == 1])
    nodes = {key_of(obj): queue_node(obj, key_of(obj)) for obj in queues}
    for name, node in nodes.items():
        forest.queues[name].charge({pair: line.used for pair, line in node.lines.items()})
    trees = [_describe(record, nodes, {}) for record in roots]
    for root in trees if cohorts is None else ():
        for line in (line for node in root.walk() if root.children for line in node.lines.values()):
            line.headroom = line.lent = None
    return trees


def _by_name(records: list[Queue | Branch]) -> list[Queue | Branch]:
    return sorted(records, key=lambda record: record.name)


def _describe(record: Queue | Branch, queues: Mapping[str, Node], lent: Mapping[Pair, int]) -> Node:
    own = {pair: quota.nominal for group in record.spec.resource_groups for pair, quota in group.quotas.items()}
    if isinstance(record, Queue):
        node = queues[record.name]
        node.lines = {pair: Line(own.get(pair, 0), record.account(pair).usage) for pair in (*own, *node.lines)}
    else:
        node = _cohort_node(record, own, queues, lent)
    for pair, line in node.lines.items():
        account = record.account(pair)
        line.borrowed = _borrowed(account)
        line.lent = lent.get(pair, 0)
        line.headroom = max(0, Sketch().available(account)) if record.tree.sound else 0
    return node


def _cohort_node(branch: Branch, own: Mapping[Pair, int], queues: Mapping[str, Node], lent: Mapping[Pair, int]) -> Node:
    """Its quota, usage and counts are the sums over everything in it."""
    members = _by_name([*branch.branches.values(), *branch.queues.values()]) if branch.tree.sound else []
    loans: list[dict[Pair, int]] = [{} for _ in members]
    for pair in list(branch.accounts):
        accounts = [member.account(pair) for member in members]
        for loan, amount in zip(loans, _loans(branch.account(pair), lent.get(pair, 0), accounts), strict=True):
            loan[pair] = amount
    fault = "CohortCycle" if branch.tree.cycle else "CohortsTooDeep" if branch.tree.too_deep else None
    node = Node("Cohort", branch.name, fault or "Active")
    node.lines = {pair: Line(nominal) for pair, nominal in own.items()}
    node.children = [_describe(member, queues, loan) for member, loan in zip(members, loans, strict=True)]
    for child in node.children:
        node.pending += child.pending
        node.admitted += child.admitted
        for pair, line in child.lines.items():
            total = node.lines.setdefault(pair, Line(0))
            total.quota, total.used = (total.quota or 0) + (line.quota or 0), total.used + line.used
    return node


def _borrowed(account: Account) -> int:
    return max(0, account.usage - account.quota) if account.parent else 0


def _loans(cohort: Account, lent_outside: int, members: Sequence[Account]) -> list[int]:
    """How much each member lends.

    Borrowers draw on a pool, not on a lender. So what the cohort's own quota does not cover is laid to its members in
    proportion to what they can spare.
    """
    spare = [max(0, each.quota - max(each.usage, each.kept)) for each in members]
    offered = sum(spare)
    owed = min(offered, max(0, sum(map(_borrowed, members)) + lent_outside - cohort.nominal))
    loans = []
    for amount in spare:
        loans.append(owed * amount // offered if amount else 0)
        owed, offered = owed - loans[-1], offered - amount
    return loans

"""Classic sharing: whoever borrows least goes first, and quota is taken back from those who borrow it."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, repeat

from kueue.scheduler.decisions import Cause
from kueue.scheduler.facts import Options, Policy, Reserved
from kueue.scheduler.nomination import Nomination
from kueue.scheduler.quota import Node, Sketch
from kueue.scheduler.records import Branch, Queue
from kueue.scheduler.victims import Claim, Target, minimise, victim_order


@dataclass(slots=True)
class _Source:
    """One queue's candidates, the first to go first."""

    queue: Queue
    facts: list[Reserved]
    lenders: tuple[Node, ...] = ()  # From the queue up to below the common ancestor. All must still borrow.
    entitled: bool = False  # The claimant's side of the tree, to the quota that they borrow.


class Classic:
    def __init__(self, options: Options) -> None:
        self._by_priority = options.priority_sorting_within_cohort

    def order(self, heads: list[Nomination], usage: Sketch) -> Iterator[Nomination]:
        skip = 0 if self._by_priority else 1
        return iter(sorted(heads, key=lambda head: (head.assignment.level, head.entry.rank[skip:])))

    def preempts_while_borrowing(self, queue: Queue) -> bool:
        return queue.spec.preemption.while_borrowing

    def victims(self, claim: Claim) -> list[Target]:
        own = _Source(claim.queue, claim.candidates(claim.queue))
        entitled, others = _foreign_sources(claim, own)
        if not (own.facts or entitled or others):
            return []
        for may_borrow in _attempts(claim, bool(entitled), bool(others)):
            if targets := _attempt(claim, _in_order(entitled, others, [own]), may_borrow):
                return targets
        return []


def _is_at_nominal(claim: Claim) -> bool:
    accounts = (claim.queue.accounts[pair] for pair in claim.contested)
    return any(claim.scene.usage.used(account) >= account.nominal for account in accounts)


def _has_use_for_others(claim: Claim, own: _Source) -> bool:
    """Unless it preempts while borrowing, it can take them only by ending up within its quota."""
    if claim.queue.spec.preemption.while_borrowing:
        return True
    if _is_at_nominal(claim):
        return False
    after = Sketch(claim.scene.usage)
    for fact in own.facts:
        after.charge(claim.queue, fact.usage, -1)
    return after.within_quota(claim.queue, claim.usage)


def _attempts(claim: Claim, any_entitled: bool, any_others: bool) -> tuple[bool, ...]:
    while_borrowing = claim.queue.spec.preemption.while_borrowing
    if not (any_entitled or any_others) or (not while_borrowing and _is_at_nominal(claim)):
        return (True,)
    return (True, False) if while_borrowing or any_entitled else (False, True)


def _attempt(claim: Claim, candidates: Iterator[tuple[Reserved, _Source]], may_borrow: bool) -> list[Target]:
    usage = Sketch(claim.scene.usage)

    def fits() -> bool:
        return usage.fits(claim.queue, claim.usage) and (may_borrow or usage.within_quota(claim.queue, claim.usage))

    targets = []
    for fact, source in candidates:
        cause = _cause(claim, fact, source)
        if may_borrow and cause is Cause.RECLAMATION and not source.entitled:
            continue
        if all(usage.borrows(node, claim.contested) for node in source.lenders):
            targets.append(Target(fact, source.queue, cause))
            usage.charge(source.queue, fact.usage, -1)
            if fits() and claim.finds_nodes(targets):
                return minimise(claim, targets, usage, fits)
    return []


def _foreign_sources(claim: Claim, own: _Source) -> tuple[list[_Source], list[_Source]]:
    """Those that borrow quota to which the claimant's side of the tree is entitled, and the others."""
    if claim.queue.spec.preemption.reclaim is Policy.NEVER:
        return [], []
    usage, path = claim.scene.usage, claim.queue.path
    sources: dict[bool, list[_Source]] = {True: [], False: []}
    remaining, entitled = dict(claim.usage), False
    for depth, (below, ancestor) in enumerate(pairwise(path)):
        entitled = entitled or usage.within_quota(below, remaining)
        for pair, amount in remaining.items():
            account = below.accounts[pair]
            remaining[pair] = max(0, amount - max(0, account.kept - usage.used(account)))
        for queue in _borrowers(claim, ancestor, below) if entitled or _has_use_for_others(claim, own) else ():
            if facts := claim.candidates(queue):
                sources[entitled].append(_Source(queue, facts, queue.path[: depth + 1 - len(path)], entitled))
    return sources[True], sources[False]


def _borrowers(claim: Claim, node: Node, skip: Node) -> Iterator[Queue]:
    assert isinstance(node, Branch)
    borrows, cohorts = claim.scene.usage.borrows, [node]
    for cohort in cohorts:
        cohorts.extend(each for each in cohort.branches.values() if each is not skip and borrows(each, claim.contested))
        yield from (queue for queue in claim.borrowers(cohort) if queue is not skip)


def _cause(claim: Claim, fact: Reserved, source: _Source) -> Cause:
    if source.queue is claim.queue:
        return Cause.IN_CLUSTER_QUEUE
    preemption = claim.queue.spec.preemption
    threshold = preemption.max_priority_threshold
    outranked = fact.priority < claim.entry.fact.priority and (threshold is None or fact.priority <= threshold)
    while_borrowing = not source.entitled and preemption.while_borrowing and outranked
    return Cause.RECLAIM_WHILE_BORROWING if while_borrowing else Cause.RECLAMATION


def _in_order(*groups: list[_Source]) -> Iterator[tuple[Reserved, _Source]]:
    """The evicted and the idle-only, and then group by group. It is lazy, as most searches end after a few."""
    merged = (
        heapq.merge(*(zip(each.facts, repeat(each)) for each in group), key=lambda each: victim_order(each[0]))
        for group in groups
        if group
    )
    return iter(heapq.merge(*merged, key=lambda each: victim_order(each[0])[:2]))

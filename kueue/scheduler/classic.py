"""Classic sharing: whoever borrows least goes first, and quota is taken back from those who borrow it."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from kueue.scheduler.decisions import Cause
from kueue.scheduler.facts import Options, Policy, Reserved
from kueue.scheduler.nomination import Nomination
from kueue.scheduler.quota import Node, Sketch
from kueue.scheduler.records import Branch, Queue
from kueue.scheduler.victims import Claim, Target, minimise, victim_order, without


@dataclass(slots=True)
class _Candidate:
    target: Target
    lenders: tuple[Node, ...] = ()  # From its queue up to below the common ancestor. All must still borrow.
    usable_while_borrowing: bool = True


class Classic:
    def __init__(self, options: Options) -> None:
        self._by_priority = options.priority_sorting_within_cohort

    def order(self, heads: list[Nomination], usage: Sketch) -> Iterator[Nomination]:
        skip = 0 if self._by_priority else 1
        return iter(sorted(heads, key=lambda head: (head.assignment.level, head.entry.rank[skip:])))

    def preempts_while_borrowing(self, queue: Queue) -> bool:
        return queue.spec.preemption.while_borrowing

    def victims(self, claim: Claim) -> list[Target]:
        queue = claim.queue
        own = [_Candidate(Target(fact, queue, Cause.IN_CLUSTER_QUEUE)) for fact in claim.candidates(queue)]
        entitled, others = _foreign_candidates(claim, own)
        candidates = sorted([*entitled, *others, *own], key=lambda each: victim_order(each.target.fact)[:2])
        if not candidates:
            return []
        for may_borrow in _attempts(claim, bool(entitled), bool(others)):
            if targets := _attempt(claim, candidates, may_borrow):
                return targets
        return []


def _is_at_nominal(claim: Claim) -> bool:
    accounts = (claim.queue.accounts[pair] for pair in claim.contested)
    return any(claim.scene.usage.used(account) >= account.nominal for account in accounts)


def _has_use_for_others(claim: Claim, own: list[_Candidate]) -> bool:
    """Unless it preempts while borrowing, it can take them only by ending up within its quota."""
    if claim.queue.spec.preemption.while_borrowing:
        return True
    if _is_at_nominal(claim):
        return False
    return without(claim.scene.usage, [each.target for each in own]).within_quota(claim.queue, claim.usage)


def _attempts(claim: Claim, any_entitled: bool, any_others: bool) -> tuple[bool, ...]:
    while_borrowing = claim.queue.spec.preemption.while_borrowing
    if not (any_entitled or any_others) or (not while_borrowing and _is_at_nominal(claim)):
        return (True,)
    return (True, False) if while_borrowing or any_entitled else (False, True)


def _attempt(claim: Claim, candidates: list[_Candidate], may_borrow: bool) -> list[Target]:
    usage = Sketch(claim.scene.usage)

    def fits() -> bool:
        return usage.fits(claim.queue, claim.usage) and (may_borrow or usage.within_quota(claim.queue, claim.usage))

    targets = []
    for candidate in candidates:
        if may_borrow and not candidate.usable_while_borrowing:
            continue
        if all(usage.borrows(node, claim.contested) for node in candidate.lenders):
            targets.append(candidate.target)
            usage.charge(candidate.target.queue, candidate.target.fact.usage, -1)
            if fits() and claim.finds_nodes(targets):
                return minimise(claim, targets, usage, fits)
    return []


def _foreign_candidates(claim: Claim, own: list[_Candidate]) -> tuple[list[_Candidate], list[_Candidate]]:
    """Those that borrow quota to which the claimant's side of the tree is entitled, and the others."""
    if claim.queue.spec.preemption.reclaim is Policy.NEVER:
        return [], []
    usage, path = claim.scene.usage, claim.queue.path
    by_queue: dict[bool, list[list[_Candidate]]] = {True: [], False: []}
    remaining, entitled = dict(claim.usage), False
    for depth, (below, ancestor) in enumerate(pairwise(path)):
        entitled = entitled or usage.within_quota(below, remaining)
        for pair, amount in remaining.items():
            account = below.accounts[pair]
            remaining[pair] = max(0, amount - max(0, account.kept - usage.used(account)))
        for queue in _borrowers(claim, ancestor, below) if entitled or _has_use_for_others(claim, own) else ():
            lenders = queue.path[: depth + 1 - len(path)]
            found = [_classify(claim, fact, queue, lenders, entitled) for fact in claim.candidates(queue)]
            by_queue[entitled].append(found)
    return _merge(by_queue[True]), _merge(by_queue[False])


def _borrowers(claim: Claim, node: Node, skip: Node) -> Iterator[Queue]:
    assert isinstance(node, Branch)
    borrows, cohorts = claim.scene.usage.borrows, [node]
    for cohort in cohorts:
        cohorts.extend(each for each in cohort.branches.values() if each is not skip and borrows(each, claim.contested))
        yield from (queue for queue in claim.borrowers(cohort) if queue is not skip)


def _classify(claim: Claim, fact: Reserved, queue: Queue, lenders: tuple[Node, ...], entitled: bool) -> _Candidate:
    preemption = claim.queue.spec.preemption
    threshold = preemption.max_priority_threshold
    outranked = fact.priority < claim.entry.fact.priority and (threshold is None or fact.priority <= threshold)
    if not entitled and preemption.while_borrowing and outranked:
        return _Candidate(Target(fact, queue, Cause.RECLAIM_WHILE_BORROWING), lenders)
    return _Candidate(Target(fact, queue, Cause.RECLAMATION), lenders, usable_while_borrowing=entitled)


def _merge(by_queue: list[list[_Candidate]]) -> list[_Candidate]:
    return list(heapq.merge(*by_queue, key=lambda each: victim_order(each.target.fact)))

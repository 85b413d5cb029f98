"""Classic sharing: whoever borrows least goes first, and quota is taken back from those who borrow it."""

import heapq
from collections.abc import Iterator
from itertools import chain, pairwise

from kueue.scheduler.decisions import Cause
from kueue.scheduler.facts import Options, Policy
from kueue.scheduler.nomination import Nomination
from kueue.scheduler.quota import Node, Sketch
from kueue.scheduler.records import Branch, Queue, User
from kueue.scheduler.victims import Claim, Target, minimise, yields_to_borrower

_Group = tuple[User, Iterator[User]]  # Some candidates: the first to go, and the rest.


class Classic:
    def __init__(self, options: Options) -> None:
        self._by_priority = options.priority_sorting_within_cohort

    def order(self, heads: list[Nomination], usage: Sketch) -> Iterator[Nomination]:
        skip = 0 if self._by_priority else 1
        return iter(sorted(heads, key=lambda head: (head.assignment.level, head.entry.rank[skip:])))

    def preempts_while_borrowing(self, queue: Queue) -> bool:
        return queue.spec.preemption.while_borrowing

    def victims(self, claim: Claim) -> list[Target]:
        own = claim.candidates(claim.queue)
        if claim.queue.spec.preemption.reclaim is Policy.NEVER:
            return _attempt(claim, iter(own), [], may_borrow=True) if own else []
        return _Reclaim(claim, own).run()


class _Reclaim:
    """A search that may take from other queues too. It is lazy, as most end after a few candidates."""

    def __init__(self, claim: Claim, own: list[User]) -> None:
        self._claim = claim
        self._own = own
        self._entitled: list[Node] = []  # Ancestors in which others borrow what the claimant's side is entitled to.
        self._others: list[Node] = []  # The other ancestors that are of any use to it.
        usage, remaining = claim.scene.usage, dict(claim.usage)
        for below, ancestor in pairwise(claim.queue.path):
            if self._entitled or usage.within_quota(below, remaining):
                self._entitled.append(ancestor)
                continue
            if _has_use_for_others(claim, own):
                self._others.append(ancestor)
            for pair, amount in remaining.items():
                account = below.accounts[pair]
                remaining[pair] = max(0, amount - max(0, account.kept - usage.used(account)))

    def run(self) -> list[Target]:
        claim, own = self._claim, self._own
        entitled, others = self._group(self._entitled), self._group(self._others)
        if not (entitled or others):
            return _attempt(claim, iter(own), [], may_borrow=True) if own else []
        for number, may_borrow in enumerate(_attempts(claim, bool(entitled))):
            if number:
                entitled, others = self._group(self._entitled), self._group(self._others)
            if may_borrow and not claim.queue.spec.preemption.while_borrowing:
                others = None
            groups = [each for each in (entitled, others, (own[0], iter(own[1:])) if own else None) if each]
            if targets := _attempt(claim, _in_order(groups), self._entitled, may_borrow):
                return targets
        return []

    def _group(self, ancestors: list[Node]) -> _Group | None:
        if not ancestors:
            return None
        pools = [self._claim.reclaimable(cohort) for node in ancestors for cohort in _borrowing(self._claim, node)]
        merged = iter(heapq.merge(*pools)) if len(pools) > 1 else pools[0]
        first = next(merged, None)
        return first and (first, merged)


def _is_at_nominal(claim: Claim) -> bool:
    for pair in claim.contested:
        account = claim.queue.accounts[pair]
        if claim.scene.usage.used(account) >= account.nominal:
            return True
    return False


def _has_use_for_others(claim: Claim, own: list[User]) -> bool:
    """Unless it preempts while borrowing, it can take them only by ending up within its quota."""
    if claim.queue.spec.preemption.while_borrowing:
        return True
    if _is_at_nominal(claim):
        return False
    after = Sketch(claim.scene.usage)
    for _, fact, _ in own:
        after.charge(claim.queue, fact.usage, -1)
    return after.within_quota(claim.queue, claim.usage)


def _attempts(claim: Claim, any_entitled: bool) -> tuple[bool, ...]:
    """Whether the claimant may end up borrowing, in each try of a search that has candidates in other queues."""
    while_borrowing = claim.queue.spec.preemption.while_borrowing
    if not while_borrowing and _is_at_nominal(claim):
        return (True,)
    return (True, False) if while_borrowing or any_entitled else (False, True)


def _attempt(claim: Claim, candidates: Iterator[User], entitled_in: list[Node], may_borrow: bool) -> list[Target]:
    usage, claimant = Sketch(claim.scene.usage), claim.queue

    def fits() -> bool:
        return (may_borrow or usage.within_quota(claimant, claim.usage)) and usage.fits(claimant, claim.usage)

    targets = []
    for _, fact, queue in candidates:
        # All must still borrow, from its queue up to below the common ancestor.
        for node in queue.path:
            if node in claimant.path or not usage.borrows(node, claim.contested):
                break
        if node is claimant:
            cause = Cause.IN_CLUSTER_QUEUE
        elif node not in claimant.path:
            continue
        elif node not in entitled_in and yields_to_borrower(claimant, claim.entry.fact, fact):
            cause = Cause.RECLAIM_WHILE_BORROWING
        elif node in entitled_in or not may_borrow:
            cause = Cause.RECLAMATION
        else:
            continue
        targets.append(Target(fact, queue, cause))
        usage.charge(queue, fact.usage, -1)
        if fits() and claim.finds_nodes(targets):
            targets = minimise(claim, targets, usage, fits)
            return targets if may_borrow else _spare_those_that_fit(claim, targets, usage)
    return []


def _spare_those_that_fit(claim: Claim, targets: list[Target], usage: Sketch) -> list[Target]:
    """A victim that only brings the claimant's queue within its quota would borrow, and start again at once."""
    for target in targets[::-1]:
        rest = [each for each in targets if each is not target]
        usage.charge(target.queue, target.fact.usage)
        if usage.fits(claim.queue, claim.usage) and claim.finds_nodes(rest):
            targets = rest
        else:
            usage.charge(target.queue, target.fact.usage, -1)
    return targets


def _borrowing(claim: Claim, ancestor: Node) -> list[Branch]:
    """The ancestor, and the cohorts that borrow from it, but for the claimant's own side."""
    assert isinstance(ancestor, Branch)
    cohorts = [ancestor]
    for cohort in cohorts:
        if cohort.branches:
            borrowers = claim.scene.usage.borrowers(cohort.branches.values(), claim.contested)
            cohorts += (each for each in borrowers if each not in claim.queue.path)
    return cohorts


def _in_order(groups: list[_Group]) -> Iterator[User]:
    """The evicted and the idle-only, and then group by group."""
    each_group = [chain((first,), rest) for first, rest in groups]
    if any(first[1].evicted or first[1].idle_only for first, _ in groups[1:]):
        return iter(heapq.merge(*each_group, key=lambda user: user[0][:2]))
    return chain(*each_group)

"""What both kinds of preemption share: who may be a victim, in which order, and who can be spared."""

import heapq
from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import tee

from kueue.scheduler import circles
from kueue.scheduler.decisions import Cause
from kueue.scheduler.facts import UNPROTECTED, Pair, Policy, Reserved, Usage, Workload
from kueue.scheduler.line import Entry
from kueue.scheduler.quota import Share, Sketch
from kueue.scheduler.records import Branch, Local, Queue, User, VictimOrder

PickOrder = tuple[bool, bool, float, bool, bool, bool, tuple[int, float, str, str]]
Rival = tuple[PickOrder, Share, int, Queue]  # A borrower, with its share and the lowest priority that it runs.


@dataclass(slots=True)
class Target:
    fact: Reserved
    queue: Queue
    cause: Cause


@dataclass(slots=True)
class Scene:
    """The reservations that a decision is made against: the real ones, unless some are imagined gone."""

    locals: Mapping[str, Local]
    usage: Sketch = field(default_factory=Sketch)
    gone: Collection[str] = ()
    borrowers: dict[tuple[Branch, tuple[Pair, ...]], list[Queue]] = field(default_factory=dict)
    now: float = 0.0
    met_protection: set[Entry] = field(default_factory=set)  # The heads whose searches passed over the protected.
    pools: dict[tuple[Branch, tuple[Pair, ...]], tuple[Iterator[User], list[Queue]]] = field(default_factory=dict)
    rivals: dict[tuple[Branch, tuple[Pair, ...]], list[Rival]] = field(default_factory=dict)


@dataclass(slots=True)
class Claim:
    """A request that does not fit."""

    scene: Scene
    entry: Entry
    queue: Queue
    usage: Usage
    contested: tuple[Pair, ...]
    lands: Callable[[Sequence[Target]], bool] | None = None  # Whether it would find nodes with these gone.
    spared: set[str] = field(default_factory=set)  # The keys of those that an earlier search was wrong to choose.

    def borrowers(self, cohort: Branch) -> list[Queue]:
        """The cohort's own queues that borrow a contested pair. All the heads of a cycle share the answer."""
        scene, key = self.scene, (cohort, self.contested)
        if key not in scene.borrowers:
            scene.borrowers[key] = scene.usage.borrowers(cohort.queues.values(), self.contested)
        return scene.borrowers[key]

    def finds_nodes(self, targets: Sequence[Target]) -> bool:
        return self.lands is None or self.lands(targets)

    def candidates(self, queue: Queue) -> list[User]:
        """Those in `queue` that the claimant's policy lets it preempt, the first to go first."""
        policy = policy_towards(self.queue, queue)
        if not may_have_candidates(queue, policy, self.entry.fact.priority):
            return []
        return self._heaviest_first(queue, list(self._permitted(users(queue, self.contested), policy)))

    def within_nominal_quota(self, queue: Queue, victims: set[str]) -> set[str]:
        """Return the victims that the queue's nominal quota would cover if those that go before them had gone.

        A search comes to these by passing over others, such as protected ones. It is the others that borrow.
        """
        borrowed = {
            pair: self.scene.usage.used(queue.account(pair)) - queue.account(pair).quota for pair in self.contested
        }
        unseen = set(victims)
        for _, fact, _ in self._heaviest_first(queue, users(queue, self.contested)):
            if not unseen or max(borrowed.values()) <= 0:
                break
            if fact.key in self.scene.gone:
                continue
            if any(amount > 0 and fact.usage.get(pair) for pair, amount in borrowed.items()):
                unseen.discard(fact.key)
            for pair in borrowed:
                borrowed[pair] -= fact.usage.get(pair, 0)
        return unseen

    def _heaviest_first(self, queue: Queue, ordered: list[User]) -> list[User]:
        """Under admission fair sharing, the LocalQueue that has used the most loses its Workloads first."""
        if not queue.usage_based:
            return ordered
        usages = {key: local.usage for key in queue.locals if (local := self.scene.locals.get(key))}
        return sorted(ordered, key=lambda user: (user[0][:2], -usages.get(user[1].local_queue, 0.0)))

    def reclaimable(self, cohort: Branch) -> Iterator[User]:
        """The candidates of the cohort's other queues that borrow, the first to go first.

        All the heads of a cycle share one merge, which goes only as far as the longest of their searches.
        """
        scene, key = self.scene, (cohort, self.contested)
        if key not in scene.pools:
            active = [queue for queue in self.borrowers(cohort) if queue.active]
            merged = heapq.merge(*[users(queue, self.contested) for queue in active if not queue.usage_based])
            scene.pools[key] = tee(merged, 1)[0], [queue for queue in active if queue.usage_based]
        pool, by_usage = scene.pools[key]
        found = self._permitted(tee(pool)[1], self.queue.spec.preemption.reclaim, but=self.queue)
        if by_usage:
            return iter(heapq.merge(found, *(self.candidates(queue) for queue in by_usage if queue is not self.queue)))
        return found

    def _permitted(self, ordered: Iterable[User], policy: Policy, but: Queue | None = None) -> Iterator[User]:
        claimant, gone, takes_any = self.entry.fact, self.scene.gone, policy is Policy.ANY
        spared = circles.spared(self.entry, self.queue, self.usage, self.contested)
        for user in ordered:
            _, fact, queue = user
            if not (takes_any or fact.priority < claimant.priority or permits(policy, claimant, fact)):
                by_age = fact.priority == claimant.priority and policy is not Policy.LOWER_PRIORITY
                if not (by_age or fact.evicted or fact.idle_only):
                    return  # All the rest rank as high.
            elif queue is but or fact.key in gone:
                continue
            elif fact.evicted:
                yield user
            elif fact.key in spared or fact.key in self.spared:
                continue
            elif not (fact.protection is queue.spec.protection is UNPROTECTED) and self._must_spare(fact, queue):
                self.scene.met_protection.add(self.entry)
            else:
                yield user

    def _must_spare(self, fact: Reserved, queue: Queue) -> bool:
        seconds = protected_for(fact, queue, self.queue)
        return seconds > 0 and self.scene.now < fact.reserved_at + seconds


def users(queue: Queue, pairs: tuple[Pair, ...]) -> list[User]:
    """In victim order. Once it has been asked for, it is kept up to date."""
    if pairs not in queue.users:
        facts = (each.fact for each in queue.running.values() if any(map(each.fact.usage.get, pairs)))
        queue.users[pairs] = sorted((victim_order(fact), fact, queue) for fact in facts)
    return queue.users[pairs]


def note_user(queue: Queue, fact: Reserved, sign: int) -> None:
    order = victim_order(fact)
    for pairs, ordered in queue.users.items():
        if not any(map(fact.usage.get, pairs)):
            continue
        if sign > 0:
            insort(ordered, (order, fact, queue))
        else:
            del ordered[bisect_left(ordered, (order,))]


def protected_for(fact: Workload, queue: Queue, claimant: Queue) -> float:
    """For how many seconds from its reservation in `queue` the claimant must leave a Workload alone."""
    if queue is claimant:
        return max(fact.protection.from_priority, queue.spec.protection.from_priority)
    return max(fact.protection.from_reclaim, queue.spec.protection.from_reclaim)


def policy_towards(claimant: Queue, other: Queue) -> Policy:
    return claimant.spec.preemption.within_queue if other is claimant else claimant.spec.preemption.reclaim


def may_have_candidates(queue: Queue, policy: Policy, priority: int) -> bool:
    if policy is Policy.NEVER or not queue.running or not queue.active:
        return False
    lowest = min(queue.priorities)
    return policy is Policy.ANY or lowest < priority or (lowest == priority and policy is not Policy.LOWER_PRIORITY)


def permits(policy: Policy, claimant: Workload, victim: Workload) -> bool:
    if policy is Policy.LOWER_OR_NEWER_EQUAL_PRIORITY and victim.priority == claimant.priority:
        return victim.queued_at > claimant.queued_at
    return policy is Policy.ANY or (policy is not Policy.NEVER and victim.priority < claimant.priority)


def yields_to_borrower(queue: Queue, claimant: Workload, victim: Workload) -> bool:
    """Whether the queue's `borrowWithinCohort` lets the claimant preempt this victim and still borrow."""
    preemption = queue.spec.preemption
    threshold = preemption.max_priority_threshold
    outranked = victim.priority < claimant.priority and (threshold is None or victim.priority <= threshold)
    return preemption.while_borrowing and outranked


def victim_order(fact: Reserved) -> VictimOrder:
    return (not fact.evicted, not fact.idle_only, fact.priority, -fact.reserved_at, fact.uid, fact.key)


def minimise(claim: Claim, targets: list[Target], usage: Sketch, fits: Callable[[], bool]) -> list[Target]:
    """Spare each victim, from the last but one backwards, whose return to `usage` still leaves a fit."""
    needed = targets[-1:]
    for index, target in reversed(list(enumerate(targets[:-1]))):
        usage.charge(target.queue, target.fact.usage)
        if not fits() or (claim.lands and not claim.lands(targets[:index] + needed)):
            usage.charge(target.queue, target.fact.usage, -1)
            needed.append(target)
    return needed[::-1]


def without(usage: Sketch, targets: Sequence[Target]) -> Sketch:
    after = Sketch(usage)
    for target in targets:
        after.charge(target.queue, target.fact.usage, -1)
    return after

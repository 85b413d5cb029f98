"""What both kinds of preemption share: who may be a victim, in which order, and who can be spared."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from kueue.scheduler import circles
from kueue.scheduler.decisions import Cause
from kueue.scheduler.facts import UNPROTECTED, Pair, Policy, Reserved, Usage, Waiting, Workload
from kueue.scheduler.line import Entry
from kueue.scheduler.quota import Sketch
from kueue.scheduler.records import Branch, Local, Queue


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


@dataclass(slots=True)
class Claim:
    """A request that does not fit."""

    scene: Scene
    entry: Entry
    queue: Queue
    usage: Usage
    contested: tuple[Pair, ...]
    lands: Callable[[Sequence[Target]], bool] | None = None  # Whether it would find nodes with these gone.

    def borrowers(self, cohort: Branch) -> list[Queue]:
        """The cohort's own queues that borrow a contested pair. All the heads of a cycle share the answer."""
        scene, key = self.scene, (cohort, self.contested)
        if key not in scene.borrowers:
            scene.borrowers[key] = [
                each for each in cohort.queues.values() if scene.usage.borrows(each, self.contested)
            ]
        return scene.borrowers[key]

    def finds_nodes(self, targets: Sequence[Target]) -> bool:
        return self.lands is None or self.lands(targets)

    def candidates(self, queue: Queue) -> list[Reserved]:
        """Those in `queue` that the claimant's policy lets it preempt, the first to go first."""
        scene, claimant, policy = self.scene, self.entry.fact, policy_towards(self.queue, queue)
        if not may_have_candidates(queue, policy, claimant.priority):
            return []
        found = [
            fact
            for fact in users(queue, self.contested)
            if fact.priority < claimant.priority or permits(policy, claimant, fact)
        ]
        if scene.gone or queue.tree.strikes:
            spared = circles.spared(self.entry, self.queue, self.usage, self.contested)
            found = [fact for fact in found if fact.key not in scene.gone and (fact.evicted or fact.key not in spared)]
        found = self._exposed(found, queue)
        if queue.usage_based:
            usages = {key: local.usage for key in queue.locals if (local := scene.locals.get(key))}
            found.sort(key=lambda fact: (not fact.evicted, not fact.idle_only, -usages.get(fact.local_queue, 0.0)))
        return found

    def _exposed(self, facts: list[Reserved], queue: Queue) -> list[Reserved]:
        if queue.spec.protection == UNPROTECTED and all(fact.protection is UNPROTECTED for fact in facts):
            return facts
        exposed = [fact for fact in facts if fact.evicted or not self._must_spare(fact, queue)]
        if len(exposed) < len(facts):
            self.scene.met_protection.add(self.entry)
        return exposed

    def _must_spare(self, fact: Reserved, queue: Queue) -> bool:
        seconds = protected_for(fact, queue, self.queue)
        return seconds > 0 and self.scene.now < fact.reserved_at + seconds


def users(queue: Queue, pairs: tuple[Pair, ...]) -> list[Reserved]:
    """In victim order. It is kept until the queue changes."""
    if queue.users_as_of != queue.generation:
        queue.users, queue.users_as_of = {}, queue.generation
    if pairs not in queue.users:
        facts = [each.fact for each in queue.running.values() if any(map(each.fact.usage.get, pairs))]
        queue.users[pairs] = sorted(facts, key=victim_order)
    return queue.users[pairs]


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


def permits(policy: Policy, claimant: Waiting, victim: Workload) -> bool:
    if policy is Policy.LOWER_OR_NEWER_EQUAL_PRIORITY and victim.priority == claimant.priority:
        return victim.queued_at > claimant.queued_at
    return policy is Policy.ANY or (policy is not Policy.NEVER and victim.priority < claimant.priority)


def victim_order(fact: Reserved) -> tuple[bool, bool, int, float, str]:
    return (not fact.evicted, not fact.idle_only, fact.priority, -fact.reserved_at, fact.uid)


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

"""This module says which running Workloads a waiting one may preempt. Both preemption algorithms start from it."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import tee
from typing import TYPE_CHECKING

from kueue.scheduler.cache.quota import UsageOverlay
from kueue.scheduler.cache.records import ClusterQueueState, CohortState
from kueue.scheduler.framework import Plugins
from kueue.scheduler.model.decisions import PreemptionCause
from kueue.scheduler.model.inputs import FlavorResource, PreemptionPolicy, ReservedWorkload, Usage, Workload
from kueue.scheduler.preemption.victim_order import Candidate, running_in_victim_order
from kueue.scheduler.queue.pending import QueuedWorkload

if TYPE_CHECKING:
    from kueue.scheduler.preemption.target_order import RankedBorrower

_SearchKey = tuple[CohortState, tuple[FlavorResource, ...]]  # A cohort, and the resources that a head is short of.


@dataclass(slots=True)
class Target:
    """A Workload that has been chosen as a victim."""

    workload: ReservedWorkload
    queue: ClusterQueueState
    cause: PreemptionCause


@dataclass(slots=True)
class Snapshot:
    """The usage and the time that nominations are made against. It is valid only until the cache changes."""

    plugins: Plugins
    now: float
    # This is the real usage if the overlay is empty. `gone` has the keys of the Workloads that the overlay leaves out.
    usage: UsageOverlay
    gone: Collection[str]
    # These are the Workloads whose searches passed over a candidate because a plug-in's `filter_victim` refused it.
    filtered: set[QueuedWorkload] = field(default_factory=set)
    # All the heads of a cycle share these results, or its cost would grow with the square of the cohort's size.
    borrowers: dict[_SearchKey, list[ClusterQueueState]] = field(default_factory=dict)
    merged: dict[_SearchKey, tuple[Iterator[Candidate], list[ClusterQueueState]]] = field(default_factory=dict)
    ranked_borrowers: dict[_SearchKey, list[RankedBorrower]] = field(default_factory=dict)


@dataclass(slots=True)
class VictimSearch:
    """One waiting Workload's search for victims."""

    snapshot: Snapshot
    entry: QueuedWorkload
    queue: ClusterQueueState
    usage: Usage  # This is all that it wants.
    contested: tuple[FlavorResource, ...]  # These are the resources that it is short of.
    # If quota is not all that it needs, this says whether it has its nodes and time slots once some targets are gone.
    has_room_without: Callable[[Sequence[Target]], bool] | None = None
    # These are the keys of the Workloads that an earlier round of this search was wrong to choose.
    spared: set[str] = field(default_factory=set)

    def is_enough(self, targets: Sequence[Target]) -> bool:
        """Return True if these targets free all that the Workload needs besides quota."""
        return self.has_room_without is None or self.has_room_without(targets)

    def borrowers(self, cohort: CohortState) -> list[ClusterQueueState]:
        """Return the cohort's own queues that borrow a contested resource."""
        snapshot, key = self.snapshot, (cohort, self.contested)
        if key not in snapshot.borrowers:
            snapshot.borrowers[key] = snapshot.usage.borrowers(cohort.queues.values(), self.contested)
        return snapshot.borrowers[key]

    def candidates(self, queue: ClusterQueueState) -> list[Candidate]:
        """Return the Workloads of this queue that may be preempted, the first to go first."""
        policy = policy_towards(self.queue, queue)
        if not may_have_candidates(queue, policy, self.entry.workload.priority):
            return []
        return self._by_sort_group(list(self._permitted(running_in_victim_order(queue, self.contested), policy)))

    def reclaimable(self, cohort: CohortState) -> Iterator[Candidate]:
        """Return the candidates of the cohort's other queues that borrow, the first to go first.

        All the heads of a cycle share one lazy merge, which goes only as far as the longest of their searches.
        """
        snapshot, key = self.snapshot, (cohort, self.contested)
        if key not in snapshot.merged:
            plain, grouped = [], []
            for queue in self.borrowers(cohort):
                if queue.active and (running := running_in_victim_order(queue, self.contested)):
                    if self._has_sort_groups(running):
                        grouped.append(queue)
                    else:
                        plain.append(running)
            snapshot.merged[key] = tee(heapq.merge(*plain), 1)[0], grouped
        shared, grouped = snapshot.merged[key]
        found = self._permitted(tee(shared)[1], self.queue.spec.preemption.reclaim, but=self.queue)
        if grouped:
            return iter(heapq.merge(found, *(self.candidates(queue) for queue in grouped if queue is not self.queue)))
        return found

    def within_nominal_quota(self, queue: ClusterQueueState, victims: set[str]) -> set[str]:
        """Return the victims that the queue's nominal quota would cover if those that go before them had gone.

        A search comes to these by passing over others that a plug-in spares. It is those others that borrow.
        """
        usage = self.snapshot.usage
        borrowed = {key: usage.used(queue.account(key)) - queue.account(key).quota for key in self.contested}
        covered = set(victims)
        for _, workload, _ in self._by_sort_group(running_in_victim_order(queue, self.contested)):
            if not covered or max(borrowed.values()) <= 0:
                break
            if workload.key in self.snapshot.gone:
                continue
            if any(amount > 0 and workload.usage.get(key) for key, amount in borrowed.items()):
                covered.discard(workload.key)
            for key in borrowed:
                borrowed[key] -= workload.usage.get(key, 0)
        return covered

    def _has_sort_groups(self, candidates: list[Candidate]) -> bool:
        first = candidates[0]
        return self.snapshot.plugins.queue_sort_key(first.workload, first.queue) is not None

    def _by_sort_group(self, candidates: list[Candidate]) -> list[Candidate]:
        """Where a plug-in orders a queue, the group that it would admit last loses its Workloads first."""
        if not (candidates and self._has_sort_groups(candidates)):
            return candidates

        def order(each: Candidate) -> tuple[bool, bool, float]:
            group = self.snapshot.plugins.queue_sort_key(each.workload, each.queue)
            return each.order.not_evicted, each.order.not_idle_only, -group.value if group else 0.0

        return sorted(candidates, key=order)

    def _permitted(
        self, candidates: Iterable[Candidate], policy: PreemptionPolicy, but: ClusterQueueState | None = None
    ) -> Iterator[Candidate]:
        """Filter candidates, which must be in victim order, by the preemption policy, the loop guard and plug-ins."""
        preemptor, snapshot = self.entry.workload, self.snapshot
        in_a_loop = self.queue.root.loop_guard.spared(preemptor.key, self.queue, self.usage, self.contested)
        for candidate in candidates:
            _, workload, queue = candidate
            if not permits(policy, preemptor, workload):
                by_age = workload.priority == preemptor.priority and policy is not PreemptionPolicy.LOWER_PRIORITY
                if not (by_age or workload.evicted or workload.idle_only):
                    return  # All the rest have a priority that is at least as high.
            elif queue is but or workload.key in snapshot.gone:
                continue
            elif workload.evicted:
                yield candidate
            elif workload.key in in_a_loop or workload.key in self.spared:
                continue
            elif snapshot.plugins.filter_victim(workload, queue, self):
                yield candidate
            else:
                snapshot.filtered.add(self.entry)


def policy_towards(queue: ClusterQueueState, other: ClusterQueueState) -> PreemptionPolicy:
    """Return the policy by which one queue's Workloads preempt those of the other, which may be the same queue."""
    return queue.spec.preemption.within_queue if other is queue else queue.spec.preemption.reclaim


def may_have_candidates(queue: ClusterQueueState, policy: PreemptionPolicy, priority: int) -> bool:
    """Return False if the queue surely runs nothing that a Workload of this priority may preempt."""
    if policy is PreemptionPolicy.NEVER or not queue.running or not queue.active:
        return False
    if policy is PreemptionPolicy.ANY:
        return True
    lowest = min(queue.priorities)
    return lowest < priority or (lowest == priority and policy is not PreemptionPolicy.LOWER_PRIORITY)


def permits(policy: PreemptionPolicy, preemptor: Workload, victim: Workload) -> bool:
    if policy is PreemptionPolicy.ANY:
        return True
    if victim.priority == preemptor.priority:
        return policy is PreemptionPolicy.LOWER_OR_NEWER_EQUAL_PRIORITY and victim.queued_at > preemptor.queued_at
    return victim.priority < preemptor.priority and policy is not PreemptionPolicy.NEVER


def yields_to_borrower(queue: ClusterQueueState, preemptor: Workload, victim: Workload) -> bool:
    """Return True if the queue's `borrowWithinCohort` lets the preemptor evict this victim and still borrow."""
    preemption = queue.spec.preemption
    threshold = preemption.max_priority_threshold
    outranked = victim.priority < preemptor.priority and (threshold is None or victim.priority <= threshold)
    return preemption.while_borrowing and outranked


def minimise(
    search: VictimSearch, targets: list[Target], usage: UsageOverlay, fits: Callable[[], bool]
) -> list[Target]:
    """Spare each victim, from the last but one backwards, whose return to `usage` still leaves enough room."""
    needed = targets[-1:]
    for index, target in reversed(list(enumerate(targets[:-1]))):
        usage.charge(target.queue, target.workload.usage)
        if not fits() or (search.has_room_without and not search.has_room_without(targets[:index] + needed)):
            usage.charge(target.queue, target.workload.usage, -1)
            needed.append(target)
    return needed[::-1]


def without(usage: UsageOverlay, targets: Sequence[Target]) -> UsageOverlay:
    """Return a copy of the usage from which the targets have gone."""
    after = UsageOverlay(usage)
    for target in targets:
        after.charge(target.queue, target.workload.usage, -1)
    return after

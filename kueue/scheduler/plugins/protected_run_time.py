"""This plug-in gives Workloads a minimum run time during which they cannot be preempted.

The search for victims passes over protected Workloads. A head that fails for that reason alone is promised the time at
which enough of them will have lost their protection. Until then, nothing may start whose own protection would put that
time off, or a stream of small jobs could keep the head waiting for ever.
"""

import math
from bisect import bisect_left
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from kueue.scheduler.cache.invalidation import Cause
from kueue.scheduler.cache.quota import UsageOverlay
from kueue.scheduler.cache.records import ClusterQueueState, RootCohort
from kueue.scheduler.flavors.nomination import Nomination
from kueue.scheduler.framework import Plugin
from kueue.scheduler.model.inputs import UNPROTECTED, ReservedWorkload, WaitingWorkload, Workload
from kueue.scheduler.model.reasons import HeldForPreemptor, Reason, VictimsProtected
from kueue.scheduler.preemption.candidates import VictimSearch, permits, policy_towards, without
from kueue.scheduler.preemption.holds import hold_of
from kueue.scheduler.queue.pending import QueuedWorkload


@dataclass(slots=True, eq=False)
class _Promise:
    entry: QueuedWorkload
    queue: ClusterQueueState
    at: float
    # This becomes true once the time has come and the inadmissible Workloads have been requeued for it.
    is_due: bool = False
    # This becomes true when a Workload is refused for its sake. Its end must then requeue the inadmissible Workloads.
    has_denied: bool = False


class _Promises(dict[str, _Promise]):
    """One root cohort's promises, by the key of the preemptor. Each preemptor is pending in that root cohort."""


class ProtectedRunTimePlugin(Plugin):
    def protected_for(self, workload: ReservedWorkload, from_queue: str) -> float:
        """Return for how many seconds from its start the Workloads of a ClusterQueue must leave this one alone."""
        return _protected_for(workload, self.cache.queue_of(workload), self.cache.hierarchy.queues[from_queue])

    def equivalence_key(self, workload: WaitingWorkload, queue: ClusterQueueState) -> Mapping[str, Hashable]:
        if workload.protection is not UNPROTECTED and workload.protection != UNPROTECTED:
            return {"time_limit": workload.time_limit, "protection": workload.protection}
        return {} if queue.spec.protection == UNPROTECTED else {"time_limit": workload.time_limit}

    def filter_victim(self, victim: ReservedWorkload, queue: ClusterQueueState, search: VictimSearch) -> bool:
        if victim.protection is queue.spec.protection is UNPROTECTED:
            return True
        seconds = _protected_for(victim, queue, search.queue)
        return not seconds or search.snapshot.now >= victim.reserved_at + seconds

    def explain_refusal(self, nomination: Nomination, reason: Reason) -> Reason:
        """Find the first time at which the head could preempt, if protection is all that stops it."""
        entry, queue, snapshot = nomination.entry, nomination.queue, nomination.snapshot
        if entry not in snapshot.filtered or nomination.assignment.shortage is None:
            return reason

        def is_viable(at: float) -> bool:
            return self._is_viable(entry, queue, snapshot.usage, at)

        ends = sorted(end for end in _ends_of_protection(queue) if end > snapshot.now)
        if not ends or not is_viable(ends[-1]):
            return reason
        first = bisect_left(ends, True, hi=len(ends) - 1, key=is_viable)
        return VictimsProtected(nomination.assignment.shortage, ends[first])

    def permit(self, nomination: Nomination) -> Reason | None:
        """Refuse a start that would put off a promise. A Workload that has already evicted others goes ahead."""
        promises = nomination.queue.root.plugin_state.of(_Promises)
        if not promises or hold_of(nomination):
            return None
        for key, promise in promises.items():
            if key != nomination.entry.workload.key and self._would_put_off(promise, nomination):
                return HeldForPreemptor(key)
        return None

    def _would_put_off(self, promise: _Promise, nomination: Nomination) -> bool:
        now, workload, queue, usage = (
            self.cache.now,
            nomination.entry.workload,
            nomination.queue,
            nomination.assignment.usage,
        )
        at = max(now, promise.at)
        # A short time limit is no excuse. The promised time counts whole protections, so each such job would move it.
        if now + _protected_for(workload, queue, promise.queue) <= at:
            return False
        if promise.queue.spec.strict_fifo and promise.queue.pending.head() is not promise.entry:
            return False
        after = without(UsageOverlay(), nomination.targets)
        after.charge(queue, usage)
        is_candidate = queue is promise.queue or after.borrows(queue, usage)
        if not (is_candidate and permits(policy_towards(promise.queue, queue), promise.entry.workload, workload)):
            return False
        gone = tuple(target.workload.key for target in nomination.targets)
        if self._is_viable(promise.entry, promise.queue, after, at, gone):
            return False
        return self._is_viable(promise.entry, promise.queue, UsageOverlay(), at)

    def _is_viable(
        self,
        entry: QueuedWorkload,
        queue: ClusterQueueState,
        usage: UsageOverlay,
        at: float,
        gone: tuple[str, ...] = (),
    ) -> bool:
        return self.nominator.nominate(self.cache.snapshot(usage, gone, at), entry, queue).viable

    def at_rest(self, root: RootCohort) -> bool:
        """A promise whose time has come requeues the inadmissible Workloads, and ends once they have been tried."""
        promises = list(root.plugin_state.of(_Promises).items())
        for key, promise in promises:
            if promise.is_due:
                self._end_promise(root, key)
            elif promise.at <= self.cache.now:
                promise.is_due = True
                self.cache.invalidate(root, Cause.HOLD_ENDED)
        return bool(promises)

    def next_deadline(self, root: RootCohort) -> float:
        return min([math.inf] + [each.at for each in root.plugin_state.of(_Promises).values() if not each.is_due])

    def on_dequeue(self, entry: QueuedWorkload, queue: ClusterQueueState) -> None:
        self._end_promise(queue.root, entry.workload.key)

    def on_usage(self, before: ReservedWorkload | None, after: ReservedWorkload | None) -> None:
        if before and after and (before.protection, before.reserved_at) != (after.protection, after.reserved_at):
            root = self.cache.queue_of(after).root
            if root.plugin_state.of(_Promises):
                self.cache.invalidate(root, Cause.ROOM_MADE)

    def on_denied(self, nomination: Nomination, reason: Reason) -> None:
        assert isinstance(reason, HeldForPreemptor)
        nomination.queue.root.plugin_state.of(_Promises)[reason.rival].has_denied = True

    def on_blocked(self, nomination: Nomination, reason: Reason) -> None:
        """Make, move or end the head's promise, according to the reason for which it waits."""
        root, key = nomination.queue.root, nomination.entry.workload.key
        promises = root.plugin_state.of(_Promises)
        if not isinstance(reason, VictimsProtected):
            self._end_promise(root, key)
        elif key not in promises or promises[key].at != reason.until:
            self._end_promise(root, key)
            promises[key] = _Promise(nomination.entry, nomination.queue, reason.until)

    def on_preempt(self, nomination: Nomination) -> None:
        self._end_promise(nomination.queue.root, nomination.entry.workload.key)

    def _end_promise(self, root: RootCohort, key: str) -> None:
        promise = root.plugin_state.of(_Promises).pop(key, None)
        if promise is not None and promise.has_denied:
            self.cache.invalidate(root, Cause.HOLD_ENDED)


def _protected_for(workload: Workload, queue: ClusterQueueState, preemptor_queue: ClusterQueueState) -> float:
    """The longer protection applies, of the Workload's priority class and of its queue."""
    if queue is preemptor_queue:
        return max(workload.protection.from_priority, queue.spec.protection.from_priority)
    return max(workload.protection.from_reclaim, queue.spec.protection.from_reclaim)


def _ends_of_protection(preemptor_queue: ClusterQueueState) -> set[float]:
    return {
        running.workload.reserved_at + _protected_for(running.workload, queue, preemptor_queue)
        for queue in preemptor_queue.root.queues
        for running in queue.running.values()
    }

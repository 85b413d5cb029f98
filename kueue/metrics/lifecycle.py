"""The counters and histograms of Workloads' lives, derived from the changes that were stored."""

from collections.abc import Callable
from typing import NamedTuple

from kueue.api import names
from kueue.api.resources import WORKLOADS
from kueue.jobs.multikueue.context import Offer
from kueue.lifecycle import terms
from kueue.lifecycle import workload as w
from kueue.lifecycle.actions import Create, EditStatus, Write
from kueue.lifecycle.gates import Lift
from kueue.lifecycle.slices import REPLACED
from kueue.lifecycle.transitions import PreemptionWrite, queued_since
from kueue.lifecycle.workload import Workload
from kueue.metrics import queues as m
from kueue.metrics.metric import Metric
from kueue.metrics.policies import BACKFILLED
from kueue.metrics.tally import Labels, Tally
from kueue.objects import Json, annotations_of, dig
from kueue.objects.conditions import is_true
from kueue.objects.times import parse_time
from kueue.scheduler import ScheduleResult
from kueue.state.cluster import ClusterState


class _Place(NamedTuple):
    """A queue is None if it is gone or not reported: its series would never be dropped."""

    cluster_queue: Labels | None
    local_queue: Labels | None
    priority_class: str


class LifecycleMetrics:
    def __init__(self, tally: Tally, state: ClusterState, reports_local_queue: Callable[[str], bool]) -> None:
        self._tally = tally
        self._state = state
        self._reports_local_queue = reports_local_queue

    def planned(self, plan: ScheduleResult, seconds: float) -> None:
        cycles = {"success": plan.successful_cycles, "inadmissible": plan.inadmissible_cycles}
        for result, count in cycles.items():
            if count:
                self._tally.add(m.ATTEMPTS, (result,), amount=count)
                self._tally.observe(m.ATTEMPT_DURATION, (result,), (), seconds / sum(cycles.values()), count)
        for queue, skips in plan.preemption_skips.items():
            self._tally.set(m.PREEMPTION_SKIPS, (queue,), skips)

    def written(self, write: Write, now: float) -> None:
        if isinstance(write, EditStatus) and write.before["kind"] == WORKLOADS.kind:
            self._status_changed(Workload(write.before), Workload(write.after), now)
            if isinstance(write, PreemptionWrite) and write.preemptor_queue in self._state.cluster_queues:
                self._tally.add(m.PREEMPTED, (write.preemptor_queue,), (Workload(write.after).holds_for(w.PREEMPTED),))
        elif (
            isinstance(write, Lift) and write.workload.admitted and (queue := self._place(write.workload).cluster_queue)
        ):
            details = ("true" if names.IS_GROUP_WORKLOAD in annotations_of(write.workload.obj) else "false",)
            self._tally.observe(m.GATE_REMOVAL, (write.gate, *queue), details, now - write.workload.since(w.ADMITTED))
        elif isinstance(write, Offer) and write.cluster_queue in self._state.cluster_queues:
            self._tally.add(m.OFFERED, (write.cluster_queue,), (write.cluster,))
        elif isinstance(write, Create) and write.obj["kind"] == WORKLOADS.kind:
            for job in (notice.subject for notice in write.events if notice.reason == "CreatedWorkload"):
                if job["metadata"].get("generation") == 1:
                    waited = now - parse_time(job["metadata"]["creationTimestamp"])
                    self._tally.observe(m.CREATION_LATENCY, (job["kind"],), (), waited)

    def watched(self, _key: str, old: Json | None, new: Json | None) -> None:
        """Other controllers finish their own Workloads, so finishing is counted from the watch."""
        if old is not None and new is not None and is_true(new, w.FINISHED) and not is_true(old, w.FINISHED):
            self._count(m.FINISHED, m.LOCAL_FINISHED, self._place(Workload(new)))

    def _status_changed(self, before: Workload, after: Workload, now: float) -> None:
        if before.admission is None and after.admission is None:
            return
        place = self._place(before if after.admission is None else after)
        if after.reserved and not before.reserved:
            self._count(m.RESERVED, m.LOCAL_RESERVED, place)
            self._time(m.UNTIL_RESERVED, m.LOCAL_UNTIL_RESERVED, place, now - queued_since(before))
            if place.cluster_queue and terms.read(after).backfilled:
                self._tally.add(BACKFILLED, place.cluster_queue)
        if after.admitted and not before.admitted:
            self._admitted(after, place, now)
        if after.holds_for(w.PODS_READY) == "Started" and not before.holds(w.PODS_READY):
            self._time(m.UNTIL_READY, m.LOCAL_UNTIL_READY, place, now - queued_since(after))
            self._time(m.STARTING, m.LOCAL_STARTING, place, now - after.since(w.ADMITTED))
        for eviction in _evictions(after):
            if eviction not in _evictions(before):
                self._evicted(before, after, eviction, place, now)
        if after.holds_for(w.FINISHED) == REPLACED and not before.finished and place.cluster_queue:
            self._tally.add(m.REPLACED_SLICES, place.cluster_queue)
        if after.admission is None and before.evicted and place.cluster_queue:
            reason = before.holds_for(w.EVICTED)
            self._tally.observe(m.EVICTION_LATENCY, place.cluster_queue, (reason,), now - before.since(w.EVICTED))

    def _admitted(self, workload: Workload, place: _Place, now: float) -> None:
        self._count(m.ADMITTED, m.LOCAL_ADMITTED, place)
        self._time(m.UNTIL_ADMITTED, m.LOCAL_UNTIL_ADMITTED, place, now - queued_since(workload))
        if workload.cluster_name and place.cluster_queue:
            self._tally.add(m.ADMITTED_ON_WORKER, place.cluster_queue, (workload.cluster_name,))
        if workload.checks:
            self._time(m.IN_CHECKS, m.LOCAL_IN_CHECKS, place, now - workload.since(w.QUOTA_RESERVED))
        for cohort in self._state.engine.queues.cluster_queue(workload.cluster_queue or "").cohorts:
            self._tally.add(m.COHORT_ADMITTED, (cohort,), (place.priority_class,))

    def _evicted(self, before: Workload, after: Workload, eviction: Json, place: _Place, now: float) -> None:
        why = eviction["reason"], eviction.get("underlyingCause", "")
        self._count(m.EVICTED, m.LOCAL_EVICTED, place, why)
        if place.cluster_queue and eviction["count"] == 1:
            self._tally.add(m.EVICTED_ONCE, place.cluster_queue, (*why, place.priority_class))
        if place.cluster_queue and before.holds(w.PODS_READY):
            self._tally.observe(m.READY_UNTIL_EVICTED, place.cluster_queue, why, now - before.since(w.PODS_READY))

    def _place(self, workload: Workload) -> _Place:
        queue = self._state.cluster_queue_of(workload) or ""
        return _Place(
            (queue,) if queue in self._state.cluster_queues else None,
            (workload.queue_name, workload.namespace) if self._reports_local_queue(workload.local_queue) else None,
            workload.priority_class,
        )

    def _count(self, whole: Metric, local: Metric, place: _Place, why: Labels = ()) -> None:
        for metric, subject in ((whole, place.cluster_queue), (local, place.local_queue)):
            if subject:
                self._tally.add(metric, subject, (*why, place.priority_class))

    def _time(self, whole: Metric, local: Metric, place: _Place, seconds: float) -> None:
        for metric, subject in ((whole, place.cluster_queue), (local, place.local_queue)):
            if subject:
                self._tally.observe(metric, subject, (place.priority_class,), seconds)


def _evictions(workload: Workload) -> list[Json]:
    """Each reason and cause, with how often it has evicted this Workload."""
    return dig(workload.status, "schedulingStats", "evictions") or []

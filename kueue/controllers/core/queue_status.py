"""This module writes the status of ClusterQueues, LocalQueues and Cohorts in the lazy lane.

Under admission fair sharing it also samples each LocalQueue's usage, which is stored in that status.
"""

import time
from collections.abc import Callable
from functools import partial

from kueue.api import names
from kueue.api.resources import ADMISSION_CHECKS, CLUSTER_QUEUES, COHORTS, LOCAL_QUEUES, RESOURCE_FLAVORS, WORKLOADS
from kueue.controllers.runtime.context import Context, add_all
from kueue.lifecycle.actions import EditStatus
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, annotations_of, key_of
from kueue.objects.conditions import find_condition
from kueue.scheduler import AdmissionFairSharingPlugin, ChangedQueues, ConsumedResources
from kueue.state.queues import intent_changed
from kueue.state.status import policies, queues

GATHER_SECONDS = 0.5  # One write then covers all the arrivals and admissions of that time.


class QueueStatusController:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._state = state = context.state
        # This is the latest usage sample of each LocalQueue, under admission fair sharing.
        self._samples: dict[str, ConsumedResources] = {}
        self._cluster_queues = context.lazy_queue("clusterqueue", self._write_cluster_queue, CLUSTER_QUEUES)
        self._local_queues = context.lazy_queue("localqueue", self._write_local_queue, LOCAL_QUEUES)
        self._cohorts = context.lazy_queue("cohort", self._write_cohort, COHORTS)
        for resource, queue in (
            (CLUSTER_QUEUES, self._cluster_queues),
            (LOCAL_QUEUES, self._local_queues),
            (COHORTS, self._cohorts),
        ):
            context.start_with(queue, context.informers[resource].keys)
            context.watch(resource, lambda key, old, new, queue=queue: queue.add_after(key, _delay(old, new)))  # type: ignore[misc]
        context.watch(CLUSTER_QUEUES, self._cluster_queue_changed)
        context.watch(COHORTS, self._cohort_changed)
        context.watch(RESOURCE_FLAVORS, lambda key, *_: add_all(self._cluster_queues, state.queues_by_flavor[key]))
        state.budgets.on_count_changed = self._budget_changed
        context.watch(ADMISSION_CHECKS, lambda key, *_: add_all(self._cluster_queues, state.queues_by_check[key]))
        if context.config.admission_fair_sharing is not None:
            self._sampling_interval = context.config.admission_fair_sharing.usage_sampling_interval
            self._sampling = context.urgent_queue("usage-sampling", self._sample_when_due, LOCAL_QUEUES)
            context.reconcile_each(LOCAL_QUEUES, self._sampling)
            context.watch(WORKLOADS, self._sample_at_admission)

    def note_statistics(self, changed: ChangedQueues) -> None:
        for queue, keys in (
            (self._cluster_queues, changed.cluster_queues),
            (self._local_queues, changed.local_queues),
            (self._cohorts, changed.cohorts),
        ):
            for key in sorted(keys):
                queue.add_after(key, GATHER_SECONDS)
        # The status of a drained queue or cohort also reports who is borrowing from it.
        for kind, name in self._state.drains if changed.cluster_queues else ():
            if kind != RESOURCE_FLAVORS.kind:
                (self._cohorts if kind == COHORTS.kind else self._cluster_queues).add_after(name, GATHER_SECONDS)

    def _budget_changed(self, queue: str) -> None:
        if self._context.leading:
            (self._local_queues if "/" in queue else self._cluster_queues).add(queue)

    def _cohort_changed(self, _name: str, old: Json | None, new: Json | None) -> None:
        """Update the ClusterQueues, because a cohort's drain is shown in the status of each one under it."""
        if intent_changed(old, new) and (self._state.drains or names.DRAIN_BY in annotations_of(old or {})):
            add_all(self._cluster_queues, self._state.cluster_queues)

    def _cluster_queue_changed(self, name: str, old: Json | None, new: Json | None) -> None:
        if intent_changed(old, new) or find_condition(old or {}, "Active") != find_condition(new or {}, "Active"):
            add_all(self._local_queues, self._state.local_queues_by_cluster_queue[name])

    async def _write_cluster_queue(self, name: str) -> float | None:
        if (queue := self._state.cluster_queues.get(name)) is None:
            return None
        return await self._write(queue, partial(queues.with_cluster_queue_status, self._state, name))

    async def _write_local_queue(self, key: str) -> float | None:
        if (queue := self._state.local_queues.get(key)) is None:
            return None
        sample = self._samples.get(key)
        return await self._write(queue, partial(queues.with_local_queue_status, self._state, key, sample))

    async def _write_cohort(self, name: str) -> float | None:
        if (cohort := self._state.cohorts.get(name)) is None:
            return None
        return await self._write(cohort, partial(queues.with_cohort_status, self._state, name))

    async def _write(self, before: Json, render: Callable[[float], Json]) -> float | None:
        now = time.time()
        if (after := render(now))["status"] != (before.get("status") or {}):
            await self._context.writer.perform(EditStatus(before, after), now)
        due = policies.next_change(self._state, before["kind"], key_of(before), now)
        return None if due is None else due - now

    async def _sample_when_due(self, key: str) -> float | None:
        if key not in self._state.local_queues:
            self._samples.pop(key, None)
            return None
        last = self._samples.get(key)
        if last is not None and (left := last.at + self._sampling_interval - time.time()) > 0:
            return left
        self._sample(key)
        return self._sampling_interval

    def _sample_at_admission(self, _key: str, old: Json | None, new: Json | None) -> None:
        if new is not None and Workload(new).admitted and not (old is not None and Workload(old).admitted):
            self._sample(Workload(new).local_queue)

    def _sample(self, key: str) -> None:
        if (consumed := self._state.engine.plugin(AdmissionFairSharingPlugin).sample(key, time.time())) is not None:
            self._samples[key] = consumed
            self._local_queues.add_after(key, GATHER_SECONDS)
            self._context.state_changed.set()


def _delay(old: Json | None, new: Json | None) -> float:
    """Answer an edit at once. Check a changed status a little later, in case someone else wrote it."""
    return 0 if intent_changed(old, new) else GATHER_SECONDS

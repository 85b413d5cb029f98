"""This module reconciles the jobs of one kind that can be suspended.

The rules in `kueue.jobs` choose each step: create a Workload, resume the job, suspend it, and so on. This controller
gathers their inputs, and holds back a step that frees quota until the job is surely stopped and its Pods are gone.
"""

import time
from collections.abc import Sequence

from kueue.api import names, resources
from kueue.api.frameworks import FRAMEWORKS, READS
from kueue.controllers.admission.fences import Fences
from kueue.controllers.admission.waiting_events import WaitingEvents
from kueue.controllers.jobs.charged_pods import CACHE_LAG_SECONDS, ChargedPodsController
from kueue.controllers.jobs.owned import OwnedWorkloads
from kueue.controllers.runtime.context import Context, add_all
from kueue.controllers.runtime.whole_objects import needs_whole
from kueue.jobs import children, fields, reading, resizing, rules, slices, unadmitted, wanted
from kueue.jobs.adapter import Adapter, Unreadable
from kueue.jobs.kinds.batch import BatchJob
from kueue.jobs.kinds.common import DependentAdapter
from kueue.kube.client.errors import Invalid
from kueue.lifecycle import transitions
from kueue.lifecycle.actions import Edit, EditStatus, Later, Write, next_step
from kueue.lifecycle.pods import remaining_pods
from kueue.lifecycle.pods.charged_pods import ChargedPods
from kueue.lifecycle.slices import held_counts, is_elastic
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, Resource, builtin, controller_of, key_of, make_key
from kueue.objects.meta import is_deleting
from kueue.state.scope import Ownership
from kueue.state.status.waiting import WaitingReason, why_job_waits

_BY_NAMESPACE = "namespace"
_BY_REFERENCE = "reference"
# A RayCluster has the labels that its RayJob or RayService had when it was made, which may lack the queue's.
_RAY_CLUSTERS = FRAMEWORKS["ray.io/raycluster"]


class JobController:
    def __init__(
        self,
        context: Context,
        adapter: Adapter,
        owned: OwnedWorkloads,
        charged: ChargedPodsController,
        adapters: Sequence[Adapter],
    ) -> None:
        self._adapters = {(each.resource.api_version, each.resource.kind): each for each in adapters}
        self._context = context
        self._owned = owned
        self._charged = charged
        self._state = context.state
        self._adapter = adapter
        self._fences = Fences(adapter)
        resource = adapter.resource
        name = resource.kind.lower() if resource in FRAMEWORKS.values() else resource.qualified_name
        selector = self._selector_of(resource)
        if type(adapter) is BatchJob:  # Any other adapter may read any field, so its jobs are not abridged.
            self._jobs = context.whole.add_informer_of_jobs(selector)
        else:
            self._jobs = context.informers.add(resource, label_selector=selector, optional=resource != builtin.JOBS)
        self._queue = context.urgent_queue(name, self._reconcile, resource)
        self._leftovers = context.urgent_queue(f"{name}-deleted", self._clean_up, resource)
        self._waiting_events = WaitingEvents(context, name, resource, self._reasons)
        self._jobs.add_index(_BY_NAMESPACE, self._namespace_if_unfinished)
        context.reconcile_each(resource, self._queue)
        owned.register(self._jobs, self._queue)
        context.watch(builtin.NAMESPACES, lambda key, *_: add_all(self._queue, self._jobs.by_index(_BY_NAMESPACE, key)))
        for classes in (resources.WORKLOAD_PRIORITY_CLASSES, builtin.PRIORITY_CLASSES):
            context.watch(classes, self._class_changed)
        if isinstance(adapter, DependentAdapter):
            self._follow_references(adapter)

    def _selector_of(self, resource: Resource) -> str:
        """Only jobs with the queue label are watched, of the kinds of which a cluster may have very many."""
        is_labelled = resource == self._adapter.resource or resource in FRAMEWORKS.values()
        watches_all = self._context.scope.unlabelled_jobs or resource == _RAY_CLUSTERS or not is_labelled
        return "" if watches_all else names.QUEUE_NAME

    def _namespace_if_unfinished(self, job: Json) -> list[str]:
        """A namespace's labels decide whether its jobs are queued, which no longer matters to one that has ended."""
        return [] if self._adapter.outcome(job) else [job["metadata"]["namespace"]]

    def _follow_references(self, adapter: DependentAdapter) -> None:
        self._jobs.add_index(_BY_REFERENCE, lambda job: [found[1]] if (found := adapter.reference(job)) else [])
        for resource in READS.get(adapter.resource, ()):
            self._context.informers.add(resource, label_selector=self._selector_of(resource), optional=True)
            self._context.watch(resource, lambda key, *_: add_all(self._queue, self._jobs.by_index(_BY_REFERENCE, key)))

    def _class_changed(self, _name: str, old: Json | None, _new: Json | None) -> None:
        if old is None:
            add_all(self._queue, self._jobs.keys())

    async def _reconcile(self, key: str) -> float | None:
        job, now = self._jobs.get(key), time.time()
        if job is not None and self._adapter.ignores(job):
            return None
        own, leftovers = self._workloads_of(key, job)
        if leftovers:
            self._leftovers.add(key)
        if job is None or is_deleting(job) or not (own or self._is_managed(job) or await self._is_child(job)):
            self._waiting_events.forget(key)
            self._fences.forget(key)
            return None
        if self._adapter.is_suspended(job) and len(own) == 1 and self._state.assumed.is_about_to_land(own[0].key):
            return None  # The admission is written first. It requeues this key whether it succeeds or not.
        # A job that already has a Workload looks for a queued ancestor only in the informers, which saves requests.
        lineage = await self._context.scope.lineage(job, self._find_cached if own else self._context.find)
        if lineage.ancestor is not None:
            return await self._context.writer.perform(self._step_of_child(job, lineage.ancestor, own, now), now)
        if lineage.ownership is Ownership.ORPHAN and not own:
            return None
        return await self._advance(key, job, own, now)

    async def _advance(self, key: str, job: Json, own: list[Workload], now: float) -> float | None:
        """Take the next step for a job that is queued on its own."""
        suspended, pods = self._adapter.is_suspended(job), self._charged.of(own, now)
        if needs_whole(step := self._next_step(job, own, pods, now)):
            whole = self._context.whole
            job, own = await whole.of(job), [Workload(await whole.of(each.obj)) for each in own]
            step = self._next_step(job, own, pods, now)
        step = self._fences.before(key, job, step)
        admitted = next((each for each in own if each.admitted and not each.finished), None)
        if admitted and (delay := await self._delay_before(step, job, admitted, pods, now)):
            return delay
        if admitted and suspended and step is None and not self._adapter.outcome(job):
            # The rules have nothing to do until the job's Pods have gone.
            again = await self._charged.stop_pods_of_suspended_job(admitted, pods, now)
            if again is not None:
                return again
        if suspended and isinstance(step, Edit) and self._starts(job, step):
            self._charged.note_start(own, now)
        try:
            again = await self._waiting_events.perform(key, step, now, waiting=suspended or len(own) != 1)
        except Invalid:
            # From Kubernetes 1.36 a Job's template is immutable while it has Pods. Their end requeues this key.
            if suspended and (pods or self._adapter.is_active(job)):
                return None
            raise
        self._fences.after(key, job, step)
        return again

    async def _delay_before(
        self, step: Write | Later | None, job: Json, admitted: Workload, pods: ChargedPods, now: float
    ) -> float | None:
        """A job's own status shows which Pods are done, but only the Pods can show that a smaller job has lost some."""
        if delay := await self._charged.delay_before(step, admitted, pods, now):
            return delay
        if not isinstance(step, Edit | EditStatus) or step.before is not admitted.obj:
            return None
        held = held_counts(admitted)
        fewer = {name: count for name, count in held_counts(Workload(step.after)).items() if count < held.get(name, 0)}
        if fewer and resizing.shrinkage(admitted, wanted.wanted_pod_sets(self._adapter, job, self._state.settings)):
            return await self._charged.delay_before_shrink(admitted, fewer, now)
        return None

    def _starts(self, job: Json, edit: Edit) -> bool:
        return edit.before is job and not self._adapter.is_suspended(edit.after)

    def _workloads_of(self, key: str, job: Json | None) -> tuple[list[Workload], list[Workload]]:
        """Return this job's own Workloads, and those left by a deleted job that had the same name."""
        uid = None if job is None or is_deleting(job) else job["metadata"]["uid"]
        found = self._owned.of(self._adapter.resource.api_version, self._adapter.resource.kind, key)
        own: list[Workload] = []
        leftovers: list[Workload] = []
        for workload in found:
            (own if _owner_uid(workload) == uid else leftovers).append(workload)
        return own, leftovers

    async def _clean_up(self, key: str) -> float | None:
        """End the Workloads of deleted jobs. A separate work queue means that a new job of that name need not wait."""
        _, leftovers = self._workloads_of(key, self._jobs.get(key))
        now = time.time()
        # A waiting slice is ended first, or it would ask for its whole size once the admitted slice is gone.
        for leftover in sorted(leftovers, key=lambda each: each.reserved):
            pods = self._charged.of([leftover], now)
            if remaining_pods.keep_quota(leftover, pods):
                step = remaining_pods.stop_if_evicted(leftover, pods)
                is_stopping = leftover.must_stop or is_deleting(leftover.obj)
                if not is_stopping and await self._charged.children.record(leftover, pods):
                    return CACHE_LAG_SECONDS
            else:
                step = transitions.abandon(leftover, self._state.settings, now)
            if step is not None:
                return await self._abandon(key, leftover, pods, step, now)
        return None

    async def _abandon(self, key: str, workload: Workload, pods: ChargedPods, step: Write, now: float) -> float | None:
        if not workload.finished:
            # The watches of jobs and of Workloads are not ordered, so the job may just be missing from our informer.
            job = await self._context.client.find(self._adapter.resource, key)
            same = job is not None and job["metadata"]["uid"] == _owner_uid(workload)
            if job is not None and same and not is_deleting(job) and self._context.scope.wants(job):
                return 1.0
            if delay := await self._charged.delay_before(step, workload, pods, now):
                return delay
        return await self._context.writer.perform(step, now)

    def _is_managed(self, job: Json) -> bool:
        labels = self._state.namespace_labels.get(job["metadata"]["namespace"])
        return labels is not None and self._context.scope.manages(job, labels)

    async def _is_child(self, job: Json) -> bool:
        """Return whether a job with no queue label belongs to one that is queued."""
        ancestor = (await self._context.scope.lineage(job, self._find_cached)).ancestor
        return ancestor is not None and self._is_managed(ancestor)

    async def _find_cached(self, resource: Resource, key: str) -> Json | None:
        return self._context.informers.cached(resource, key)

    def _step_of_child(self, job: Json, ancestor: Json, own: list[Workload], now: float) -> Write | Later | None:
        """Return the step for the child of a queued job. It has a Workload only if its ancestor was queued later."""
        if surplus := next(filter(None, (rules.discard(job, each) for each in own)), None):
            return surplus
        state, uid = self._state, ancestor["metadata"]["uid"]
        found = self._owned.of(ancestor["apiVersion"], ancestor["kind"], key_of(ancestor))
        rule_context = rules.JobContext(self._adapter, job, state.flavors, state.priority_classes, state.settings, now)
        adapter = self._adapters.get((ancestor["apiVersion"], ancestor["kind"]))
        return children.step(rule_context, ancestor, adapter, [each for each in found if _owner_uid(each) == uid])

    def _next_step(self, job: Json, own: list[Workload], pods: ChargedPods, now: float) -> Write | Later | None:
        state = self._state
        common = self._adapter, job, state.flavors, state.priority_classes, state.settings, now
        named = fields.prebuilt_workload(job)
        prebuilt = state.workload(make_key(job["metadata"]["namespace"], named)) if named else None
        adoption = None if prebuilt is None else rules.adopt(job, prebuilt)
        if is_elastic(job):
            return adoption or slices.step(rules.JobContext(*common, pods=pods), own)
        if own:
            # The one with quota is kept: deleting it would stop the job.
            kept, *surplus = sorted(own, key=lambda each: (each.finished, not each.reserved, each.created_at))
            if duplicate := next(filter(None, (rules.discard(job, each) for each in surplus)), None):
                return duplicate
            return next_step(rules.WITH_WORKLOAD, rules.QueuedJobContext(*common, kept, pods=pods))
        return adoption or next_step(rules.WITHOUT_WORKLOAD, rules.JobContext(*common))

    def _reasons(self, key: str) -> list[tuple[Json, WaitingReason | None]]:
        job = self._jobs.get(key)
        return [] if job is None or self._adapter.outcome(job) else [(job, self._why(key, job))]

    def _why(self, key: str, job: Json) -> WaitingReason | None:
        if isinstance(fault := reading.read(self._adapter, job), Unreadable):
            return WaitingReason("Unreadable", str(fault), "ErrWorkloadCompose")
        own, _ = self._workloads_of(key, job)
        if not own and unadmitted.predates_queueing(job):
            return WaitingReason("NotQueued", unadmitted.MESSAGE, "NotQueued")
        waiting = min(own, key=lambda each: (each.finished, each.admitted), default=None)
        return why_job_waits(self._state, self._adapter, job, waiting)


def _owner_uid(workload: Workload) -> str | None:
    return (controller_of(workload.obj) or {}).get("uid")

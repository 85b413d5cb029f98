"""This module watches the Pods of queued jobs, so that quota is given back only when they have ended or gone.

Every such Pod has the label of its pod set, whether we or Kueue started its job, and the watch selects on that. Other
Pods are never read. Nothing here is stored: a new leader learns all of it again from the Pods.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator

from kueue.api import names
from kueue.api.resources import WORKLOADS
from kueue.controllers.runtime.context import Context
from kueue.jobs.kinds.batch import BatchJob
from kueue.lifecycle import workload as w
from kueue.lifecycle.actions import Edit, EditStatus, Event, Later, Write
from kueue.lifecycle.charged_pods import ChargedPods, belongs_to, charge_keys
from kueue.lifecycle.pod import JOB_CONTROLLER_UID, STUCK_AFTER_SECONDS, Pod, slim
from kueue.lifecycle.slices import REPLACED
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, controller_of, key_of, make_key
from kueue.objects.builtin import JOBS, PODS
from kueue.objects.meta import finalizers_of, is_deleting
from kueue.objects.patches import fenced_diff, merged

# For this long after we start a job, its operator may be making Pods that no list shows yet.
FIRST_PODS_SECONDS = 2.0
CACHE_LAG_SECONDS = 0.5
LEFT_JOB_SECONDS = 2.0  # No watch covers a Job that a deleted parent left behind, so it is polled this often.

_UNENDED = "status.phase!=Succeeded,status.phase!=Failed"
_BY_CHARGE_KEY = "charge key"


class ChargedPodsController:
    def __init__(self, context: Context) -> None:
        # These are called with a Workload when one of its Pods starts to terminate or is gone.
        self.on_change: list[Callable[[Workload], None]] = []
        self.pods = context.informers.filtered.add(PODS, names.POD_SET, slim, _UNENDED)
        self._context = context
        self._workloads = context.informers[WORKLOADS]
        # This is when we started each Workload's job. It is kept until one of its Pods is seen to stop.
        self._started_at: dict[str, float] = {}
        self._stopping = context.background_queue("stopping-pods", self._give_up_if_stuck)
        self.pods.add_index(_BY_CHARGE_KEY, lambda pod: Pod(pod).charge_keys)
        self._workloads.add_index(_BY_CHARGE_KEY, _keys_while_admitted)
        context.informers.filtered.start(self.pods)
        context.start_with(self._stopping, self.pods.keys)
        context.watch(self.pods, self._pod_changed)
        context.watch(WORKLOADS, self._workload_changed)
        context.state.charged_pods = lambda workload, now: self.of([workload], now)

    def of(self, workloads: list[Workload], now: float) -> ChargedPods:
        """Return the Pods of some Workloads of one job. They are read lazily, so use the result before any await."""

        def read() -> Iterator[Json]:
            charged_to = {key for workload in workloads for key in charge_keys(workload)}
            keys = sorted({key for each in charged_to for key in self.pods.by_index(_BY_CHARGE_KEY, each)})
            pods = filter(None, map(self.pods.get, keys))
            return (pod for pod in pods if any(belongs_to(Pod(pod), each) for each in workloads))

        return ChargedPods(read, now)

    def note_start(self, workloads: Iterable[Workload], now: float) -> None:
        self._started_at.update({each.key: now for each in workloads if each.admitted and not each.finished})

    async def delay_before(self, step: Write | Later | None, seen: ChargedPods, now: float) -> float | None:
        """Return how long to put off a step that frees quota, because there may be Pods that are not in `seen`."""
        if (workload := _freed_by(step)) is None:
            return None
        known = {pod.key for pod in seen}
        first_pods_by = self._started_at.get(workload.key, -math.inf) + FIRST_PODS_SECONDS
        if now < first_pods_by and not known:
            return first_pods_by - now
        stored = await self._list(workload)
        if any(pod.is_charged(now) and pod.key not in known for pod in stored):
            return CACHE_LAG_SECONDS
        left = await self._running_jobs(stored)
        if workload.evicted or is_deleting(workload.obj):
            await self._suspend(left)
        return LEFT_JOB_SECONDS if left else None

    async def suspend_left_jobs(self, workload: Workload, pods: ChargedPods) -> None:
        """Suspend the Jobs that a deleted parent left behind. They would otherwise replace each Pod that we delete."""
        if workload.evicted or is_deleting(workload.obj):
            await self._suspend(await self._running_jobs(pods.running))

    async def _list(self, workload: Workload) -> list[Pod]:
        """List the Workload's Pods from the API server, including those that have ended."""
        pod_sets = sorted(each["name"] for each in workload.pod_sets)
        selector = f"{names.POD_SET} in ({','.join(pod_sets)})"
        job = controller_of(workload.obj)
        if job is not None and _is_batch_job(job):
            selector += f",{JOB_CONTROLLER_UID}={job['uid']}"
        listed = map(Pod, await self._context.client.list(PODS, workload.namespace, selector))
        return [pod for pod in listed if belongs_to(pod, workload)]

    async def _running_jobs(self, pods: Iterable[Pod]) -> list[Json]:
        """Return the Jobs that made these Pods and may make more."""
        makers = {
            make_key(pod.obj["metadata"]["namespace"], controller["name"]): controller["uid"]
            for pod in pods
            if (controller := pod.controller) and _is_batch_job(controller)
        }
        found, adapter = [], BatchJob()
        for key, uid in makers.items():
            job = await self._context.client.find(JOBS, key)
            is_there = job is not None and job["metadata"]["uid"] == uid and not is_deleting(job)
            if job is not None and is_there and not (adapter.is_suspended(job) or adapter.outcome(job)):
                found.append(job)
        return found

    async def _suspend(self, jobs: Iterable[Json]) -> None:
        for job in jobs:
            patch = fenced_diff(job, merged(job, {"spec": {"suspend": True}}))
            await self._context.client.merge_patch(JOBS, key_of(job), patch)

    def _pod_changed(self, key: str, old: Json | None, new: Json | None) -> None:
        if new is None:
            self._stopping.cancel_timer(key)
        elif is_deleting(new):
            self._stopping.add(key)
        if old is not None and (new is None or is_deleting(new)):
            self._announce(Pod(old))

    def _workload_changed(self, key: str, _old: Json | None, new: Json | None) -> None:
        if key in self._started_at and (new is None or not _keys_while_admitted(new)):
            del self._started_at[key]

    def _announce(self, pod: Pod) -> list[Workload]:
        keys = sorted({key for each in pod.charge_keys for key in self._workloads.by_index(_BY_CHARGE_KEY, each)})
        workloads = list(filter(None, map(self._context.state.workload, keys)))
        for workload in workloads:
            self._started_at.pop(workload.key, None)
            for listener in self.on_change:
                listener(workload)
        return workloads

    async def _give_up_if_stuck(self, key: str) -> float | None:
        if (obj := self.pods.get(key)) is None or (stuck_at := (pod := Pod(obj)).stuck_at) is None:
            return None
        if (left := stuck_at - time.time()) > 0:
            return left
        message = (
            f"Pod {pod.name} is still terminating on node {pod.node}, {STUCK_AFTER_SECONDS}s after its grace period."
            " The node may be dead, so the Pod is no longer charged to quota"
        )
        for subject in (obj, *(workload.obj for workload in self._announce(pod))):
            self._context.writer.record_event(Event(subject, "PodStuckTerminating", message, warning=True))
        return None


def _keys_while_admitted(obj: Json) -> set[str]:
    workload = Workload(obj)
    return charge_keys(workload) if workload.admission and workload.has_job and not workload.finished else set()


def _is_batch_job(reference: Json) -> bool:
    return (reference["apiVersion"], reference["kind"]) == (JOBS.api_version, JOBS.kind)


def _freed_by(step: Write | Later | None) -> Workload | None:
    """Return the Workload whose quota this step frees because its job's Pods seem to be gone, if there is one."""
    if not isinstance(step, Edit | EditStatus) or step.before["kind"] != WORKLOADS.kind:
        return None
    before, after = Workload(step.before), Workload(step.after)
    if not (before.admitted and before.has_job) or before.finished or after.holds_for(w.FINISHED) == REPLACED:
        return None
    lets_go = is_deleting(before.obj) and finalizers_of(before.obj) != finalizers_of(after.obj)
    shrinks = before.holds(w.PODS_OUTLIVE_JOB) and before.reclaimable != after.reclaimable
    return before if after.finished or not after.reserved or lets_go or shrinks else None

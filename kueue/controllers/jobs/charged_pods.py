"""This module watches the Pods of queued jobs, so that quota is given back only when they have ended or gone.

Every such Pod has the label of its pod set, whether we or Kueue started its job, and the watch selects on that. Other
Pods are never read. Nothing here is stored: a new leader learns all of it again from the Pods.

The rules decide from that watch, which can lag. So before a step that cannot be undone, `delay_before` asks the API
server, and has `child_controllers` stop whatever would make the Pods again.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from kueue.api import names
from kueue.api.resources import WORKLOADS
from kueue.controllers.jobs.child_controllers import ChildControllers
from kueue.controllers.runtime.context import Context
from kueue.jobs.adapter import Adapter
from kueue.lifecycle import workload as w
from kueue.lifecycle.actions import Delete, Edit, EditStatus, Event, Later, Several, Write
from kueue.lifecycle.pod import STUCK_AFTER_SECONDS, Pod, slim
from kueue.lifecycle.pods import suspended_pods
from kueue.lifecycle.pods.charged_pods import JOB_UID_LABELS, ChargedPods, belongs_to, charge_keys
from kueue.lifecycle.slices import REPLACED
from kueue.lifecycle.workload import Workload
from kueue.objects import Json
from kueue.objects.builtin import PODS
from kueue.objects.meta import finalizers_of, is_deleting, owners_of

# For this long after we start a job, its operator may be making Pods that no list shows yet.
FIRST_PODS_SECONDS = 2.0
CACHE_LAG_SECONDS = 0.5
# No watch covers a controller that a deleted job left behind, so it is polled this often while it has no Pod.
CHILD_POLL_SECONDS = 2.0

_UNENDED = "status.phase!=Succeeded,status.phase!=Failed"
_BY_CHARGE_KEY = "charge key"


class ChargedPodsController:
    def __init__(self, context: Context, adapters: Sequence[Adapter]) -> None:
        # These are called with a Workload when one of its Pods starts to terminate or is gone, and when a Pod
        # appears or starts if the Workload's readiness is read from its Pods.
        self.on_change: list[Callable[[Workload], None]] = []
        self.pods = context.informers.filtered.add(PODS, names.POD_SET, slim, _UNENDED)
        self.children = ChildControllers(context, adapters)
        self._context = context
        self._workloads = context.informers[WORKLOADS]
        # This is when we started each Workload's job. It is kept until one of its Pods is seen to stop.
        self._started_at: dict[str, float] = {}
        # This is when we first saw each Workload's job suspended while it still had running Pods.
        self._suspended_at: dict[str, float] = {}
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
            return (pod for pod in pods if any(self.belongs_to(Pod(pod), each) for each in workloads))

        return ChargedPods(read, now)

    def note_start(self, workloads: Iterable[Workload], now: float) -> None:
        for workload in workloads:
            if workload.admitted and not workload.finished:
                self._started_at[workload.key] = now
                self._suspended_at.pop(workload.key, None)

    async def delay_before(
        self, step: Write | Later | None, workload: Workload, seen: ChargedPods, now: float
    ) -> float | None:
        """Return how long to put off a step for an admitted Workload, which the rules chose from the Pods in `seen`."""
        if _deletes_pods(step):
            return await self.children.stop(workload, seen.running)
        if not isinstance(step, Edit | EditStatus) or step.before["kind"] != WORKLOADS.kind:
            return None
        before, after = Workload(step.before), Workload(step.after)
        if after.holds(w.PODS_OUTLIVE_JOB) and not before.holds(w.PODS_OUTLIVE_JOB):
            return None if await self._confirm_pods_remain(before, seen, now) else CACHE_LAG_SECONDS
        return await self._delay_release(before, after, seen, now) if _frees_quota(before, after) else None

    async def delay_before_shrink(self, workload: Workload, counts: Mapping[str, int], now: float) -> float | None:
        """Return how long to put off a change that leaves some pod sets with quota for only these numbers of Pods."""
        stored = Counter(pod.pod_set for pod in await self._list(workload, _UNENDED) if pod.is_charged(now))
        return CACHE_LAG_SECONDS if any(stored[name] > count for name, count in counts.items()) else None

    async def stop_pods_of_suspended_job(self, workload: Workload, pods: ChargedPods, now: float) -> float | None:
        """Delete the Pods that the job's operator does not remove. Return when to look again."""
        if not pods.running:
            self._suspended_at.pop(workload.key, None)
            return None
        timeout = suspended_pods.operator_timeout(workload)
        left = self._suspended_at.setdefault(workload.key, now) + timeout - now
        if left <= 0 and (delay := await self.children.stop(workload, pods.running)):
            return delay
        await self._context.writer.perform(suspended_pods.delete_remaining(pods, is_overdue=left <= 0), now)
        return left if left > 0 else timeout

    async def _confirm_pods_remain(self, workload: Workload, seen: ChargedPods, now: float) -> bool:
        """Check that the watch is not behind the job's end, for it is trusted from here on to give back quota."""
        if not seen.running:
            return True
        stored = await self._context.client.find(PODS, seen.running[0].key)
        if stored is None or not Pod(stored).is_live:
            return False
        # A watch that has shown every Pod losing its controller has also shown all that the controller made.
        if not any(pod.controller for pod in seen):
            return True
        return not _any_unseen(await self._list(workload, _UNENDED), seen, now)

    async def _delay_release(self, before: Workload, after: Workload, seen: ChargedPods, now: float) -> float | None:
        has_ended = after.holds_for(w.FINISHED) in ("Succeeded", "Failed")
        if before.job_kind == "job" and (has_ended or before.holds(w.PODS_OUTLIVE_JOB)):
            return None  # This Job makes no more Pods, so the commonest way to free quota needs no request.
        first_pods_by = self._started_at.get(before.key, -math.inf) + FIRST_PODS_SECONDS
        if now < first_pods_by and not seen:
            return first_pods_by - now
        # A Pod that has failed leads us to a child that is about to replace it. A job that has ended has none.
        stored = await self._list(before, _UNENDED if has_ended else "")
        if _any_unseen(stored, seen, now):
            return CACHE_LAG_SECONDS
        if seen:
            return None  # This is a surplus slice of an elastic job, whose Pods run on under another.
        if before.evicted or is_deleting(before.obj):
            return await self.children.stop(before, stored)
        if not owners_of(before.obj) and await self.children.record(before, stored):
            return CACHE_LAG_SECONDS
        return CHILD_POLL_SECONDS if await self.children.any_running(before, stored) else None

    async def _list(self, workload: Workload, field_selector: str) -> list[Pod]:
        """List the Workload's Pods from the API server."""
        pod_sets = sorted(each["name"] for each in workload.pod_sets)
        selector = f"{names.POD_SET} in ({','.join(pod_sets)})"
        if label := JOB_UID_LABELS.get(workload.job_kind):
            selector += f",{label}={workload.job_uid}"
        listed = map(Pod, await self._context.client.list(PODS, workload.namespace, selector, field_selector))
        return [pod for pod in listed if self.belongs_to(pod, workload)]

    def belongs_to(self, pod: Pod, workload: Workload) -> bool:
        return belongs_to(pod, workload) and not self.children.is_of_a_copy(pod, workload)

    def _pod_changed(self, key: str, old: Json | None, new: Json | None) -> None:
        if new is None:
            self._stopping.cancel_timer(key)
        elif is_deleting(new):
            self._stopping.add(key)
        if old is not None and (new is None or is_deleting(new)):
            self._announce_stop(Pod(old))
        elif new is not None and (old is None or _progress(Pod(old)) != _progress(Pod(new))):
            self._announce(filter(_follows_its_pods, self.workloads_named_by(Pod(new))))

    def _workload_changed(self, key: str, _old: Json | None, new: Json | None) -> None:
        if new is None or not _is_running(Workload(new)):
            self._started_at.pop(key, None)
            self._suspended_at.pop(key, None)
            self.children.forget(key)

    def workloads_named_by(self, pod: Pod) -> list[Workload]:
        """Return the Workloads with quota that the Pod refers to. It may still be the Pod of a copy of their job."""
        keys = sorted({key for each in pod.charge_keys for key in self._workloads.by_index(_BY_CHARGE_KEY, each)})
        return list(filter(None, map(self._context.state.workload, keys)))

    def _announce_stop(self, pod: Pod) -> list[Workload]:
        workloads = self.workloads_named_by(pod)
        for workload in workloads:
            self._started_at.pop(workload.key, None)
        self._announce(workloads)
        return workloads

    def _announce(self, workloads: Iterable[Workload]) -> None:
        for workload in workloads:
            for listener in self.on_change:
                listener(workload)

    async def _give_up_if_stuck(self, key: str) -> float | None:
        if (obj := self.pods.get(key)) is None or (stuck_at := (pod := Pod(obj)).stuck_at) is None:
            return None
        if (left := stuck_at - time.time()) > 0:
            return left
        message = (
            f"Pod {pod.name} is still terminating on node {pod.node}, {STUCK_AFTER_SECONDS}s after its grace period."
            " The node may be dead, so the Pod is no longer charged to quota"
        )
        for subject in (obj, *(workload.obj for workload in self._announce_stop(pod))):
            self._context.writer.record_event(Event(subject, "PodStuckTerminating", message, warning=True))
        return None


def _is_running(workload: Workload) -> bool:
    return bool(workload.admission) and workload.has_job and not workload.finished


def _keys_while_admitted(obj: Json) -> set[str]:
    return charge_keys(workload) if _is_running(workload := Workload(obj)) else set()


def _progress(pod: Pod) -> tuple[str, Json | None]:
    return pod.phase, pod.controller


def _follows_its_pods(workload: Workload) -> bool:
    """Return whether a new or started Pod matters to the rules. Most jobs report that in their own status."""
    if workload.holds(w.PODS_OUTLIVE_JOB) or workload.evicted:
        return True
    return workload.job_kind in ("jobset", "trainjob") and bool(workload.denied_for(w.PODS_READY))


def _any_unseen(stored: Iterable[Pod], seen: ChargedPods, now: float) -> bool:
    known = {pod.key for pod in seen}
    return any(pod.is_charged(now) and pod.key not in known for pod in stored)


def _deletes_pods(step: Write | Later | None) -> bool:
    first = step.writes[0] if isinstance(step, Several) else step
    return isinstance(first, Delete) and first.obj["kind"] == PODS.kind


def _frees_quota(before: Workload, after: Workload) -> bool:
    """Return whether this change frees the quota of a job that may have run, because its Pods seem to be gone."""
    if not (before.admitted and before.has_job) or before.finished or after.holds_for(w.FINISHED) == REPLACED:
        return False
    lets_go = is_deleting(before.obj) and finalizers_of(before.obj) != finalizers_of(after.obj)
    return after.finished or not after.reserved or lets_go

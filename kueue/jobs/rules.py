"""A job's life, for any kind that can be suspended, as an ordered list of rules."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from kueue.api import names
from kueue.jobs import fields, inherited, resizing, suspension, unadmitted, wanted
from kueue.jobs.adapter import Adapter
from kueue.jobs.end_time import finished_at
from kueue.jobs.kinds.batch import is_ending
from kueue.jobs.kinds.jobset import JobSet
from kueue.jobs.placement import PlacementConflict, assigned_flavors
from kueue.lifecycle import remaining_pods, transitions
from kueue.lifecycle import workload as w
from kueue.lifecycle.actions import DONE, Create, Delete, Edit, EditStatus, Event, Later, Step, Write, set_finalizer
from kueue.lifecycle.charged_pods import NO_PODS, ChargedPods
from kueue.lifecycle.priority import MissingClass, PriorityClasses, class_value_annotation
from kueue.lifecycle.settings import Settings
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, annotations_of, controller_of, labels_of
from kueue.objects.meta import finalizers_of, is_deleting, owners_of
from kueue.objects.patches import clone

SharedInputs = tuple[Mapping[str, Json], PriorityClasses, Settings, float]
"""A Situation's fields after the job."""


@dataclass(frozen=True)
class JobContext:
    adapter: Adapter
    job: Json
    flavors: Mapping[str, Json]
    priority_classes: PriorityClasses
    settings: Settings
    now: float
    pods: ChargedPods = field(default=NO_PODS, kw_only=True)

    @cached_property
    def suspended(self) -> bool:
        return self.adapter.is_suspended(self.job)

    @cached_property
    def pod_sets(self) -> list[Json]:
        """Empty for a job that cannot be read."""
        return wanted.wanted_pod_sets(self.adapter, self.job, self.settings)

    def event(self, reason: str, message: str) -> Event:
        return Event(self.job, reason, message)

    def create(self, workload: Json) -> Create:
        return Create(workload, (self.event("CreatedWorkload", f"Created Workload: {Workload(workload).key}"),))


@dataclass(frozen=True)
class WorkloadContext(JobContext):
    """The situation of a job that has its Workload."""

    workload: Workload

    @cached_property
    def keeps_earlier_size(self) -> bool:
        return inherited.stands_for(self.job, self.workload, self.pod_sets, suspended=self.suspended)

    @property
    def same_size(self) -> bool:
        return self.keeps_earlier_size or wanted.same_size(self.workload, self.pod_sets)

    @property
    def is_on_worker(self) -> bool:
        """Whether a worker cluster may have the job."""
        return self.settings.dispatches and bool(self.workload.cluster_name)

    @property
    def is_active(self) -> bool:
        """Whether the job may still have Pods, here or on a worker cluster."""
        return self.is_on_worker or bool(self.pods) or self.adapter.is_active(self.job)

    def stop(self, why: str) -> Step:
        return suspension.stop(self.adapter, self.job, self.workload, why, has_pods=bool(self.pods))


def discard(job: Json, surplus: Workload) -> Write | None:
    """The rule for a second Workload of one job."""
    if surplus.finished or is_deleting(surplus.obj):
        return set_finalizer(surplus.obj, names.RESOURCE_IN_USE, held=False)
    return Delete(surplus.obj, (Event(job, "DeletedWorkload", f"Deleted the surplus Workload {surplus.key}"),))


def adopt(job: Json, prebuilt: Workload) -> Write | None:
    """The rule for a Workload that a job names and does not own yet."""
    if controller_of(prebuilt.obj) is not None or is_deleting(prebuilt.obj):
        return None
    metadata = (draft := prebuilt.draft()).metadata
    metadata["ownerReferences"] = [*owners_of(prebuilt.obj), wanted.job_reference(job)]
    metadata["labels"] = {**(metadata.get("labels") or {}), names.JOB_UID: job["metadata"]["uid"]}
    # Without the finalizer, deleting the Workload would free its quota while the job's Pods still run.
    metadata["finalizers"] = list(dict.fromkeys([*finalizers_of(prebuilt.obj), names.RESOURCE_IN_USE]))
    return Edit(prebuilt.obj, draft.obj)


def skip_if_ended(s: JobContext) -> Step:
    return DONE if s.adapter.outcome(s.job) else None


def restore_start_time(s: JobContext) -> Step:
    """Stopping a Job clears its start time, which Kubernetes needs to finish it if its last Pod ended just then."""
    if not (s.suspended and is_ending(s.job)) or s.job["status"].get("startTime"):
        return None
    draft = clone(s.job)
    draft["status"]["startTime"] = min(each["lastTransitionTime"] for each in draft["status"]["conditions"])
    return EditStatus(s.job, draft)


def stop_unqueued(s: JobContext) -> Step:
    if unadmitted.predates_queueing(s.job):
        return DONE
    return suspension.stop(s.adapter, s.job, None, "Missing Workload")


def create_workload(s: JobContext) -> Step:
    if s.adapter.is_active(s.job) or fields.prebuilt_workload(s.job) or not s.pod_sets:
        return None
    priority = wanted.wanted_priority(s.adapter, s.job, s.priority_classes)
    if isinstance(priority, MissingClass):
        return None
    workload = wanted.wanted_workload(s.adapter, s.job, priority, s.settings)
    return s.create(workload)


def remove_finalizer_if_finished(s: WorkloadContext) -> Step:
    if not s.workload.finished:
        return None
    return set_finalizer(s.workload.obj, names.RESOURCE_IN_USE, held=False) or DONE


def finish(s: WorkloadContext) -> Step:
    if (outcome := s.adapter.outcome(s.job)) is None:
        return None
    if remaining_pods.keep_quota(s.workload, s.pods):
        return remaining_pods.step(s.workload, s.pods, w.JOB_ENDED, s.settings, s.now) or DONE
    reason = "Succeeded" if outcome.succeeded else "Failed"
    event = s.event("FinishedWorkload", f"Workload '{s.workload.key}' is declared finished")
    message = outcome.message or f"The job {reason.lower()}"
    return transitions.finish(s.workload, reason, message, finished_at(s.job, s.workload, s.now), event)


def stop_if_workload_deleted(s: WorkloadContext) -> Step:
    if not is_deleting(s.workload.obj):
        return None
    if step := s.stop("Workload is deleted"):
        return step
    if s.is_active:
        return DONE
    return set_finalizer(s.workload.obj, names.RESOURCE_IN_USE, held=False) or DONE


def complete_stop(s: WorkloadContext) -> Step:
    return s.stop("Stopping") if names.STOPPING in annotations_of(s.job) else None


def take_over(s: WorkloadContext) -> Step:
    return inherited.take_over(s.job, s.workload, s.pod_sets, suspended=s.suspended)


def sync_workload_with_job(s: WorkloadContext) -> Step:
    """Keep the Workload true to a job that its owner has edited.

    This comes before `release`, or a preempted job that was moved would wait, and preempt, in its old queue.
    """
    workload, prebuilt = s.workload, fields.prebuilt_workload(s.job)
    spec = dict(workload.spec)
    if not prebuilt:
        wanted.set_queueing(spec, s.job)
    untouched = s.suspended and not workload.admitted and not prebuilt
    same_pods = _pays_for_the_job(s) and (not untouched or wanted.same_placement(workload, s.pod_sets))
    if same_pods and spec == workload.spec:
        return None
    if prebuilt:
        message = "The prebuilt Workload does not match its job"
        return s.stop(message) or (DONE if s.pods else transitions.finish(workload, "OutOfSync", message, s.now))
    if workload.reserved or not s.suspended or not s.pod_sets:
        deleted = s.event("DeletedWorkload", f"Deleted Workload {workload.key}, which no longer matches the job")
        return s.stop("No matching Workload") or Delete(workload.obj, (deleted,))
    draft = workload.draft()
    draft.obj["spec"] = {**spec, "podSets": s.pod_sets}
    inherited.end_allowance(draft)
    return Edit(workload.obj, draft.obj, (s.event("UpdatedWorkload", f"Updated Workload {workload.key} to match"),))


def _pays_for_the_job(s: WorkloadContext) -> bool:
    """A Workload goes on standing for a job that has shrunk, once the job has run on it."""
    workload = s.workload
    may_start = s.suspended and workload.reserved and not workload.evicted
    if may_start and resizing.needs_more_than_is_held(workload, s.pod_sets, s.adapter.reclaimable(s.job)):
        return False
    keeps_its_size = (workload.reserved and not may_start) or bool(workload.reclaimable)
    return s.same_size or (keeps_its_size and resizing.has_only_shrunk(workload, s.pod_sets))


def follow_priority_class(s: WorkloadContext) -> Step:
    if names.ORIGIN in labels_of(s.workload.obj):  # The manager cluster sets it, and would set it back.
        return None
    named, current = fields.priority_class(s.job), s.workload.workload_priority_class
    # With quota reserved, the API lets one WorkloadPriorityClass be swapped for another, and no more.
    if named is None or named == current or (s.workload.reserved and current is None):
        return None
    priority = wanted.wanted_priority(s.adapter, s.job, s.priority_classes)
    if isinstance(priority, MissingClass):
        return None
    draft = s.workload.draft()
    draft.spec.update(priority)
    draft.metadata["annotations"] = annotations_of(draft.obj) | class_value_annotation(priority)
    return Edit(s.workload.obj, draft.obj, (s.event("UpdatedWorkload", f"The priority class is now {named}"),))


def follow_admission_gates(s: WorkloadContext) -> Step:
    gates = wanted.passed_annotations(s.job, s.settings).get(names.ADMISSION_GATED_BY, "")
    if gates == s.workload.gated_by or not s.settings.admission_gates or fields.prebuilt_workload(s.job):
        return None
    draft = s.workload.draft()
    draft.metadata["annotations"] = {**annotations_of(draft.obj), names.ADMISSION_GATED_BY: gates}
    if not gates:
        del draft.metadata["annotations"][names.ADMISSION_GATED_BY]
    return Edit(s.workload.obj, draft.obj)


def release(s: WorkloadContext) -> Step:
    if not (s.workload.evicted and s.workload.reserved):
        return None
    if step := s.stop(s.workload.message(w.EVICTED)):
        return step
    return DONE if s.is_active else transitions.release(s.workload, s.now)


def stop_unadmitted(s: WorkloadContext) -> Step:
    return None if s.suspended or s.workload.admitted else s.stop("Not admitted by cluster queue")


def expire_deactivated(s: WorkloadContext) -> Step:
    keep = s.settings.keep_deactivated
    if keep is None or s.workload.active or not s.workload.holds_for(w.EVICTED).startswith(w.BY_OUR_DEACTIVATION):
        return None
    if s.now < (due := s.workload.since(w.EVICTED) + keep):
        return Later(due)
    return Delete(s.job, (s.event("Deleted", "Deleted at the end of its retention, having been deactivated"),))


def start(s: WorkloadContext) -> Step:
    workload = s.workload
    if not (s.suspended and workload.admitted and workload.active) or is_ending(s.job):
        return None
    if s.pods:
        return None  # Its quota pays for the new Pods or for the old ones, and not for both.
    if s.is_on_worker:
        return suspension.resume(s.adapter, s.job, clone(s.job), workload)  # Its worker places it.
    return try_to_start(s, lambda: suspension.start(s.adapter, s.job, workload, s.flavors, s.settings))


def try_to_start(s: WorkloadContext, start: Callable[[], Step]) -> Step:
    workload = s.workload
    if any(name not in s.flavors for each in workload.assignments for name in assigned_flavors(workload, each)):
        return transitions.evict(workload, w.BY_FLAVOR_MIGRATION, "Its flavor was deleted before it started", s.now)
    try:
        return start()
    except PlacementConflict as conflict:
        event = Event(s.job, "FailedToStart", str(conflict), warning=True)
        return transitions.finish(workload, "FailedToStart", str(conflict), s.now, event)


def report_reclaimable(s: WorkloadContext) -> Step:
    if not s.settings.reclaimable_pods or s.keeps_earlier_size:
        return None
    workload = s.workload
    counts = {name: count for name, count in s.adapter.reclaimable(s.job).items() if count}
    shrinkage = resizing.shrinkage(workload, s.pod_sets)
    if not workload.reserved:
        counts = dict(Counter(counts) + Counter(shrinkage))
    else:
        # A job that runs with fewer Pods than it asked for has no use for the difference either.
        running = {pod_set["name"]: pod_set["count"] for pod_set in s.pod_sets}
        asked = {pod_set["name"]: pod_set.get("count", 1) for pod_set in workload.pod_sets}
        counts = {name: counts.get(name, 0) + asked[name] - running[name] for name in counts | shrinkage}
        if counts == workload.reclaimable:
            return None
        if eviction := _evict_if_beyond_quota(s, asked, counts):
            return eviction
        unused = {name: min(count, asked[name] - s.pods.count(name)) for name, count in counts.items()}
        counts = {name: count for name, count in unused.items() if count > 0}
        # Quota that was given back may be in use by now.
        counts.update({name: count for name, count in workload.reclaimable.items() if count > counts.get(name, 0)})
    if counts == workload.reclaimable:
        return None
    draft = workload.draft()
    draft.status["reclaimablePods"] = [{"name": name, "count": count} for name, count in counts.items()]
    return EditStatus(workload.obj, draft.obj)


def _evict_if_beyond_quota(
    s: WorkloadContext, asked: Mapping[str, int], reclaimable: Mapping[str, int]
) -> Write | None:
    """A job that runs again the Pods whose quota it gave back must queue for that quota."""
    workload = s.workload
    taken_back = {name: count for name, count in workload.reclaimable.items() if count > reclaimable.get(name, 0)}
    for name, returned in () if workload.evicted else taken_back.items():
        if sum(pod.pod_set == name for pod in s.pods.running) > asked.get(name, returned) - returned:
            message = f"Pod set {name} runs Pods again whose quota it had given back"
            return transitions.evict(workload, w.BY_PODS_BEYOND_QUOTA, message, s.now)
    return None


def report_pods_ready(s: WorkloadContext) -> Step:
    workload = s.workload
    if s.settings.pods_ready is None or not workload.admitted or s.suspended:
        return None
    ready = s.adapter.pods_ready(s.job)
    if not ready and isinstance(s.adapter, JobSet) and s.adapter.may_be_ready(s.job):
        ready = s.pods.have_started
    return pods_ready_change(workload, ready, s.now)


def pods_ready_change(workload: Workload, ready: bool, now: float) -> Step:
    if ready == workload.holds(w.PODS_READY):
        return None
    if not ready:
        reason, message = "WaitForRecovery", "Some Pods are no longer ready"
    elif workload.denied_for(w.PODS_READY) == "WaitForRecovery":
        reason, message = "Recovered", "All Pods are ready again"
    else:
        reason, message = "Started", "All Pods are ready or have succeeded"
    return transitions.with_condition(workload, w.PODS_READY, ready, reason, message, now)


WITHOUT_WORKLOAD = (skip_if_ended, restore_start_time, stop_unqueued, create_workload)
WITH_WORKLOAD = (
    remove_finalizer_if_finished,
    finish,
    restore_start_time,
    stop_if_workload_deleted,
    complete_stop,
    take_over,
    sync_workload_with_job,
    follow_priority_class,
    follow_admission_gates,
    report_reclaimable,
    release,
    stop_unadmitted,
    expire_deactivated,
    start,
    report_pods_ready,
)

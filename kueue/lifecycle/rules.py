"""A Workload's life, apart from scheduling and from its job, as an ordered list of rules."""

from dataclasses import dataclass

from kueue.lifecycle import checks, remaining_pods, terms, timeouts, transitions
from kueue.lifecycle import workload as w
from kueue.lifecycle.actions import DONE, Delete, Edit, EditStatus, Event, Later, Step
from kueue.lifecycle.charged_pods import NO_PODS, ChargedPods
from kueue.lifecycle.queues import ClusterQueue, Queue
from kueue.lifecycle.settings import Settings
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, dig
from kueue.objects.conditions import remove_condition
from kueue.objects.meta import is_deleting, owners_of
from kueue.objects.times import format_time


@dataclass(frozen=True, slots=True)
class WorkloadContext:
    workload: Workload
    local_queue: Json | None
    cluster_queue: Json | None  # Where it holds quota, or else the one behind its LocalQueue.
    settings: Settings
    now: float
    pods: ChargedPods = NO_PODS


def stop_policy(queue: Json | None) -> str:
    return dig(queue, "spec", "stopPolicy") or "None"


def end_orphan(s: WorkloadContext) -> Step:
    """Only the garbage collector takes the owner off a Workload that a job made, so a new one is never mistaken."""
    workload = s.workload
    if owners_of(workload.obj):
        return None
    if workload.has_job and remaining_pods.keep_quota(workload, s.pods):
        return remaining_pods.step(workload, s.pods, w.JOB_DELETED, s.settings, s.now)
    if (workload.has_job and s.settings.finish_orphans) or workload.finished or is_deleting(workload.obj):
        return transitions.abandon(workload, s.now)
    # It is left unfinished, and no job is there to give back its quota after an eviction.
    is_stopped = workload.has_job and workload.evicted and workload.reserved
    return transitions.release(workload, s.now, requeue=False) if is_stopped else None


def expire_finished(s: WorkloadContext) -> Step:
    if not s.workload.finished or is_deleting(s.workload.obj) or s.settings.keep_finished is None:
        return None
    if s.now < (due := s.workload.since(w.FINISHED) + s.settings.keep_finished):
        return Later(due)
    return Delete(s.workload.obj, (Event(s.workload.obj, "Deleted", "Deleted at the end of its retention"),))


def rest_when_over(s: WorkloadContext) -> Step:
    return DONE if s.workload.finished or is_deleting(s.workload.obj) else None


def deactivate(s: WorkloadContext) -> Step:
    if not (s.workload.active and s.workload.holds(w.DEACTIVATION_TARGET)):
        return None
    draft = s.workload.draft()
    draft.spec["active"] = False
    return Edit(s.workload.obj, draft.obj)


def evict_inactive(s: WorkloadContext) -> Step:
    workload = s.workload
    if workload.active:
        return None
    cause = workload.holds_for(w.DEACTIVATION_TARGET)
    if not cause and workload.holds_for(w.EVICTED).startswith(w.BY_DEACTIVATION):
        return None

    def forget_the_past(draft: Workload) -> None:
        remove_condition(draft.obj, w.DEACTIVATION_TARGET)
        draft.status.pop("requeueState", None)

    message = "The workload is deactivated" + (f": {workload.message(w.DEACTIVATION_TARGET)}" if cause else "")
    return transitions.evict(workload, w.BY_DEACTIVATION, message, s.now, cause=cause, also=forget_the_past)


def withdraw_admission(s: WorkloadContext) -> Step:
    if s.workload.holds(w.ADMITTED) and not s.workload.reserved:
        return transitions.withdraw_admission(s.workload, s.now)
    return None


def rest_while_inactive(s: WorkloadContext) -> Step:
    return None if s.workload.active else DONE


def end_backoff(s: WorkloadContext) -> Step:
    workload = s.workload
    if workload.reserved:
        return None
    backing_off = workload.denied_for(w.REQUEUED) in (w.BY_PODS_READY_TIMEOUT, w.BY_ADMISSION_CHECK)
    if workload.requeue_at is None and not backing_off:
        return None
    if workload.requeue_at is not None and s.now < workload.requeue_at:
        return Later(workload.requeue_at)
    write = transitions.with_condition(workload, w.REQUEUED, True, "BackoffFinished", "The backoff is over", s.now)
    state = write.after["status"].pop("requeueState", {})
    if state.get("count"):
        write.after["status"]["requeueState"] = {"count": state["count"]}
    return write


def requeue(s: WorkloadContext) -> Step:
    """Let it wait again once what stopped it has been undone."""
    stopped_by = s.workload.denied_for(w.REQUEUED)
    if stopped_by.startswith(w.BY_DEACTIVATION):
        reason, message = "Reactivated", "The workload was reactivated"
    elif stopped_by == w.BY_CLUSTER_QUEUE_STOP and s.cluster_queue and not Queue(s.cluster_queue).stopped:
        reason, message = "ClusterQueueRestarted", "The ClusterQueue is no longer stopped"
    elif stopped_by == w.BY_LOCAL_QUEUE_STOP and s.local_queue and not Queue(s.local_queue).stopped:
        reason, message = "LocalQueueRestarted", "The LocalQueue is no longer stopped"
    else:
        return None
    return transitions.with_condition(s.workload, w.REQUEUED, True, reason, message, s.now)


def mirror_checks(s: WorkloadContext) -> Step:
    if s.cluster_queue is None:
        return None
    required = checks.required_checks(s.workload, ClusterQueue(s.cluster_queue))
    if required == sorted(check["name"] for check in s.workload.checks):
        return None
    draft = s.workload.draft()
    checks.mirror_checks(draft, required, s.now)
    return EditStatus(s.workload.obj, draft.obj)


def heed_rejection(s: WorkloadContext) -> Step:
    if not (rejected := s.workload.checks_in("Rejected")):
        return None
    message = f"rejected by admission check {checks.describe(rejected)}"
    notice = Event(s.workload.obj, "AdmissionCheckRejected", f"Deactivating the workload: {message}", warning=True)
    return transitions.with_condition(s.workload, w.DEACTIVATION_TARGET, True, "AdmissionCheck", message, s.now, notice)


def heed_retry(s: WorkloadContext) -> Step:
    workload = s.workload
    if not (retrying := workload.checks_in("Retry")) or not (workload.reserved or workload.evicted):
        return None

    def postpone(draft: Workload) -> None:
        if (due := checks.retry_time(workload)) is not None and due > (workload.requeue_at or 0):
            draft.status.setdefault("requeueState", {})["requeueAt"] = format_time(due)

    if not workload.evicted:
        message = f"Admission check {checks.describe(retrying)} asked for a retry"
        return transitions.evict(workload, w.BY_ADMISSION_CHECK, message, s.now, also=postpone)
    # A second check that answers after the eviction must not be left in Retry, where it would block for ever.
    draft = workload.draft()
    postpone(draft)
    checks.reset_checks(draft, s.now)
    return EditStatus(workload.obj, draft.obj)


def rest_without_quota(s: WorkloadContext) -> Step:
    return None if s.workload.reserved and not s.workload.evicted else DONE


def obey_local_queue(s: WorkloadContext) -> Step:
    return _obey(s, "LocalQueue", s.workload.queue_name, Queue.of(s.local_queue), w.BY_LOCAL_QUEUE_STOP)


def obey_cluster_queue(s: WorkloadContext) -> Step:
    return _obey(s, "ClusterQueue", s.workload.cluster_queue or "", Queue.of(s.cluster_queue), w.BY_CLUSTER_QUEUE_STOP)


def _obey(s: WorkloadContext, kind: str, name: str, queue: Queue | None, eviction: str) -> Step:
    if s.workload.admitted:
        drains = queue is not None and queue.stop_policy == "HoldAndDrain"
        return transitions.evict(s.workload, eviction, f"The {kind} is stopped", s.now) if drains else None
    if queue is None or queue.is_deleted:
        return transitions.unreserve(s.workload, "Inadmissible", f"{kind} {name} is terminating or missing", s.now)
    if queue.stopped:
        return transitions.unreserve(s.workload, "Inadmissible", f"{kind} {name} is stopped", s.now)
    return None


def admit_when_checked(s: WorkloadContext) -> Step:
    if s.workload.admitted:
        return None
    return transitions.admit(s.workload, s.now) if transitions.may_be_admitted(s.workload) else DONE


def limit_wait_for_pods(s: WorkloadContext) -> Step:
    """No job reports on the readiness of Pods that have outlived it."""
    if s.workload.holds(w.PODS_OUTLIVE_JOB):
        return None
    return timeouts.limit_wait_for_pods(s.workload, s.settings.pods_ready, s.now)


RULES = (
    end_orphan,
    expire_finished,
    rest_when_over,
    deactivate,
    evict_inactive,
    withdraw_admission,
    rest_while_inactive,
    end_backoff,
    requeue,
    mirror_checks,
    heed_rejection,
    heed_retry,
    rest_without_quota,
    obey_local_queue,
    obey_cluster_queue,
    lambda s: terms.give_way_when_late(s.workload, s.now),
    admit_when_checked,
    limit_wait_for_pods,
    lambda s: timeouts.limit_execution_time(s.workload, s.now),
)

"""A Workload's life on one worker, as an ordered list of rules."""

from collections.abc import Iterable

from kueue.api import names
from kueue.jobs import wanted
from kueue.jobs.multikueue.adapter import copied_metadata
from kueue.jobs.multikueue.context import (
    READ_AGAIN,
    Offer,
    WorkerContext,
    WorkerWrites,
    may_run,
    on_worker,
    with_status,
)
from kueue.jobs.rules import pods_ready_change
from kueue.lifecycle import transitions
from kueue.lifecycle import workload as w
from kueue.lifecycle.actions import (
    DONE,
    Create,
    Delete,
    Edit,
    EditStatus,
    Event,
    Later,
    Step,
    Write,
    next_step,
    together,
)
from kueue.lifecycle.slices import REPLACED, is_elastic
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, annotations_of, key_of
from kueue.objects.meta import is_deleting
from kueue.objects.patches import clone
from kueue.objects.times import parse_time

_NO_OUTCOME = ("", "OutOfSync", "OwnerNotFound", REPLACED)
_PRIORITY = ("priority", "priorityClassRef")


def remove(copy: Workload | None, jobs: Iterable[Json], propagation: str = "Background") -> WorkerWrites | None:
    """Also the rule for what has no Workload on the manager."""
    deletions = [Delete(job, propagation=propagation) for job in jobs if not is_deleting(job)]
    return on_worker(*deletions, Delete(copy.obj) if copy and not is_deleting(copy.obj) else None)


def finish_from_worker(s: WorkerContext) -> Step:
    """This comes first: a job that has ended is not run again, even if the manager has evicted it meanwhile."""
    workload, copy = s.workload, s.copy
    if workload.finished or is_deleting(workload.obj) or any(map(is_deleting, s.remote)):
        return None
    if not (s.is_assigned or _succeeded_while_lost(s)):
        return None
    if step := _mirror(s, filter(s.kind.has_ended, s.remote)):
        return step
    if copy is None or copy.evicted or copy.holds_for(w.FINISHED) in _NO_OUTCOME or not (s.remote or may_run(workload)):
        return None
    if not s.fresh:  # The job's last status may be behind the copy's.
        return READ_AGAIN
    reason, message = copy.holds_for(w.FINISHED), copy.message(w.FINISHED)
    return _mirror(s, s.remote) or transitions.finish(workload, reason, message, s.now)


def _succeeded_while_lost(s: WorkerContext) -> bool:
    """Return whether this worker was given up as lost, finished the job meanwhile, and no other has taken it yet."""
    if s.workload.cluster_name or s.copy is None or s.copy.evicted or s.copy.holds_for(w.FINISHED) != "Succeeded":
        return False
    ours = {job["metadata"]["uid"] for job in s.jobs}
    return bool(s.remote) and all(annotations_of(job).get(names.ORIGIN_UID) in ours for job in s.remote)


def hand_over(s: WorkerContext) -> Step:
    """A replaced slice keeps its copy until the worker's job names the next one."""
    if s.workload.holds_for(w.FINISHED) != REPLACED:
        return None
    return DONE if s.remote else remove(s.copy, ()) or DONE


def withdraw(s: WorkerContext) -> Step:
    offered = s.seeks_worker and not s.obstacle and s.cluster in s.nominated and s.cluster in s.clusters
    if offered or (s.is_assigned and may_run(s.workload)):
        return None
    awaited = s.is_assigned and not s.workload.finished
    if step := remove(s.copy, s.remote, s.kind.deletion_propagation if awaited else "Background"):
        return step
    return _unlock_when_empty(s) if awaited else DONE


def _unlock_when_empty(s: WorkerContext) -> Step:
    """Clear the lock once nothing is left. A Pod on a dead node never goes, so it gets as long as a lost worker."""
    left = [*s.remote, *([s.copy.obj] if s.copy else [])]
    waits = (parse_time(each["metadata"]["deletionTimestamp"]) + s.policy.lost_after for each in left)
    if s.now < (due := max([s.in_doubt_until, *waits])):
        return Later(due)
    return s.unlock() if s.fresh else READ_AGAIN


def delete_stale_copy(s: WorkerContext) -> Step:
    """A worker gives back the quota of an evicted copy only through its job, and it has none yet."""
    copy = s.copy
    spoilt = copy is not None and (
        copy.finished or (copy.evicted and copy.reserved) or not _same_spec(s.workload, copy)
    )
    if s.remote or spoilt or (copy is not None and is_deleting(copy.obj)):
        return remove(copy, s.remote) or DONE
    return None


def offer(s: WorkerContext) -> Step:
    if s.copy is not None:
        return None
    if s.refusal is not None and s.now < s.refusal.until:
        return Later(s.refusal.until)
    obj, metadata = s.workload.obj, copied_metadata(s.workload.obj, s.policy.origin)
    metadata["labels"].pop(names.JOB_UID, None)
    spec = {name: value for name, value in s.workload.spec.items() if name != "preemptionGates"}
    copy = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, "spec": spec}
    return on_worker(Offer(copy, cluster_queue=s.workload.cluster_queue or "", cluster=s.cluster))


def claim(s: WorkerContext) -> Step:
    """Take the lock. The write is fenced, so of two workers that admit at once only one gets it."""
    if s.copy is None or not s.copy.admitted or s.cluster not in s.connected or s.bound_to not in (None, s.cluster):
        return None
    draft = s.answer("Pending", f"Creating the job on {s.cluster}")
    # An empty list also takes the field from an external dispatcher, which leaving it out would not.
    draft.status.update(clusterName=s.cluster, nominatedClusterNames=[])
    return EditStatus(s.workload.obj, draft.obj)


def follow_workload(s: WorkerContext) -> Step:
    """An elastic job's copy is not shrunk from here. The worker does that itself, once the Pods have gone."""
    if (copy := s.copy) is None or copy.finished:
        return None
    draft = copy.draft()
    if s.workload.workload_priority_class and copy.workload_priority_class:
        draft.spec.update({name: s.workload.spec[name] for name in _PRIORITY if name in s.workload.spec})
    return None if draft.spec == copy.spec else on_worker(Edit(copy.obj, draft.obj))


def retry_if_lost(s: WorkerContext) -> Step:
    if (why := _loss(s)) is None:
        return DONE if s.check.get("state") in ("Retry", "Rejected") else None
    return (s.retry(why) or DONE) if s.fresh else READ_AGAIN


def _loss(s: WorkerContext) -> str | None:
    copy, where = s.copy, f"on the worker {s.cluster}"
    if copy is None or is_deleting(copy.obj):
        return f"The Workload was deleted {where}"
    if copy.evicted or not (copy.admitted or copy.finished):
        return f"The Workload was evicted {where}: {copy.message(w.EVICTED)}"
    if (reason := copy.holds_for(w.FINISHED)) and not (reason == REPLACED and s.has_successor):
        return f"The Workload ended {where} as {reason}: {copy.message(w.FINISHED)}"
    if not is_elastic(copy.obj) and not _same_pods(s.workload, copy):
        return f"The Workload has changed since it was admitted {where}"
    return _loss_of_job(s, where)


def _loss_of_job(s: WorkerContext, where: str) -> str | None:
    if s.obstacle:  # Its job may not have been in sight when the lock was taken.
        return s.obstacle
    if s.bound_to not in (None, s.cluster):
        return f"The rest of its job is no longer {where}"
    if s.refusal is not None and not s.remote and s.owns_job:
        return f"The worker {s.cluster} refuses the job: {s.refusal.message}"
    if s.owns_job and s.check.get("state") != "Pending" and all(map(is_deleting, s.remote)):
        return f"The job was deleted {where}"
    return None


def send_job(s: WorkerContext) -> Step:
    """A Pod group's members come and go."""
    if not s.owns_job or not s.jobs:
        return None
    ours = {key_of(job): job for job in s.jobs if not is_deleting(job)}
    theirs = {key_of(job): job for job in s.remote}
    steps: list[Write] = [Delete(job) for key, job in theirs.items() if key not in ours and not is_deleting(job)]
    for key, job in ours.items():
        if key in theirs:
            if (after := s.kind.with_edits(job, theirs[key], s.workload)) != theirs[key]:
                steps.append(Edit(theirs[key], after))
        elif not s.kind.has_ended(job):
            steps.append(Create(s.kind.copy(job, s.workload, s.policy.origin)))
    return on_worker(*steps)


def confirm(s: WorkerContext) -> Step:
    """The check turns Ready, and the Workload is admitted in the same write."""
    if s.check.get("state") != "Pending" or (s.owns_job and not s.remote):
        return None
    message = f'The workload was admitted on "{s.cluster}"'
    draft = s.answer("Ready", message)
    for assignment in draft.assignments.values():
        if assignment.get("delayedTopologyRequest") == "Pending":
            assignment["delayedTopologyRequest"] = "Ready"  # The worker has placed it.
    event = Event(s.workload.obj, "MultiKueue", message)
    if draft.admitted or not transitions.may_be_admitted(draft):
        return EditStatus(s.workload.obj, draft.obj, (event,))
    admission = transitions.admit(draft, s.now)
    return EditStatus(s.workload.obj, admission.after, (event, *admission.events))


def mirror(s: WorkerContext) -> Step:
    return _mirror(s, s.remote) if s.workload.admitted else None


def report_pods_ready(s: WorkerContext) -> Step:
    if not (s.policy.reports_pods_ready and s.workload.admitted) or s.copy is None:
        return None
    if (ready := s.kind.pods_ready(s.remote)) is None:
        return None
    # A worker that watches the Pods knows of each group by itself.
    ready = s.copy.holds(w.PODS_READY) or (ready and not s.copy.denied_for(w.PODS_READY))
    return pods_ready_change(s.workload, ready, s.now)


def _mirror(s: WorkerContext, remote: Iterable[Json]) -> Write | None:
    theirs = {key_of(job): job for job in remote if not is_deleting(job)}
    pairs = ((job, theirs[key_of(job)]) for job in s.jobs if key_of(job) in theirs and not s.kind.has_ended(job))
    return together(with_status(job, s.kind.mirrored_status(job, other)) for job, other in pairs)


def _same_spec(workload: Workload, copy: Workload) -> bool:
    compared: tuple[str, ...] = ("queueName", "maximumExecutionTimeSeconds")
    compared += () if workload.workload_priority_class and copy.workload_priority_class else _PRIORITY
    return all(workload.spec.get(name) == copy.spec.get(name) for name in compared) and _same_pods(workload, copy)


def _same_pods(workload: Workload, copy: Workload) -> bool:
    """By meaning: the worker's webhooks may respell it, and drop a minCount."""
    ours, theirs = (
        [{"count": 1, **clone(each), "minCount": None} for each in side.pod_sets] for side in (workload, copy)
    )
    stored = Workload({"spec": {"podSets": theirs}})
    return wanted.same_size(stored, ours) and wanted.same_placement(stored, ours)


def next_for(s: WorkerContext) -> Write | Later | None:
    for rule in (finish_from_worker, hand_over, withdraw):
        if (step := rule(s)) is not None:
            return None if step is DONE else step
    return next_step(_ASSIGNED if s.is_assigned else _OFFERED, s)


_OFFERED = (delete_stale_copy, offer, claim, follow_workload)
_ASSIGNED = (retry_if_lost, send_job, confirm, follow_workload, mirror, report_pods_ready)

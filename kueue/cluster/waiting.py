"""Why a Workload does not run, in words."""

from dataclasses import dataclass

from kueue.cluster.picture import Picture
from kueue.lifecycle import checks
from kueue.lifecycle import workload as w
from kueue.lifecycle.workload import Workload
from kueue.scheduler import reasons

_INADMISSIBLE = (
    reasons.LocalQueueMissing,
    reasons.LocalQueueStopped,
    reasons.ClusterQueueMissing,
    reasons.ClusterQueueInactive,
    reasons.CohortCycle,
)


@dataclass(frozen=True, slots=True)
class Why:
    kind: str  # Changes with the cause, not with the figures in the message.
    message: str
    reason: str = "Pending"  # Of the QuotaReserved condition, and of the event.


def why_waiting(picture: Picture, workload: Workload) -> Why | None:
    """None for a Workload that runs, is over, or is about to be one or the other."""
    if workload.finished or workload.admitted:
        return None
    if not workload.active:
        return Why("Deactivated", workload.message(w.EVICTED) or "The workload is deactivated")
    if workload.reserved:
        outstanding = [check for check in workload.checks if check.get("state") != "Ready"]
        return Why("Checks", f"waiting for admission check {checks.describe(outstanding)}") if outstanding else None
    if picture.workload_facts.is_gated(workload):
        return Why("AdmissionGated", f"Admission is gated by: {workload.gated_by}", "AdmissionGated")
    if not workload.queue_name:
        return Why("NoQueue", "it names no LocalQueue: set the label kueue.x-k8s.io/queue-name", "Inadmissible")
    reason = picture.engine.why(workload.key)
    return None if reason is None else describe(picture, reason)


def describe(picture: Picture, reason: reasons.Reason) -> Why:
    message = reasons.render(reason)
    if isinstance(reason, reasons.ClusterQueueInactive) and (
        health := picture.cluster_queue_health(reason.cluster_queue)
    ):
        message = f"{message}. {health.message}"
    if isinstance(reason, _INADMISSIBLE):
        return Why(reason.kind, message, "Inadmissible")
    return Why(reason.kind, message, "Waiting" if isinstance(reason, reasons.AwaitingPodsReady) else "Pending")

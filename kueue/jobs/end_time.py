"""This module finds when a job ended, for a Workload that is finished late because no manager was running."""

from kueue.lifecycle import workload as w
from kueue.lifecycle.pod import Pod
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, dig
from kueue.objects.conditions import conditions_of
from kueue.objects.times import stored_time

# A manager that is running sees a job's end sooner than this, and the Workload has held its quota until then.
LATE_SECONDS = 60
_FINAL_CONDITIONS = ("Complete", "Completed", "Succeeded", "Failed")
_FINAL_FIELDS = ("completionTime", "endTime", "terminationTime")  # Of Jobs and Kubeflow, of Ray, and of Spark.


def finished_at(job: Json, workload: Workload, now: float) -> float:
    """Return the time for the Finished condition. It ends the run, so nobody is billed for the manager's outage."""
    if workload.holds(w.PODS_OUTLIVE_JOB):
        return now
    final = (
        each for each in conditions_of(job) if each.get("type") in _FINAL_CONDITIONS and each.get("status") == "True"
    )
    stamps = [
        *(each.get("lastTransitionTime") for each in final),
        *(dig(job, "status", name) for name in _FINAL_FIELDS),
        *(dig(each, "state", "terminated", "finishedAt") for each in container_statuses(job)),
    ]
    ended = max((stored_time(stamp) for stamp in stamps if isinstance(stamp, str)), default=now)
    return ended if workload.since(w.QUOTA_RESERVED) <= ended < now - LATE_SECONDS else now


def container_statuses(pod: Json) -> list[Json]:
    """Return the statuses of an ended Pod's containers, since it has no time of its own that says when it ended."""
    if pod.get("kind") != "Pod" or not Pod(pod).has_ended:
        return []
    return [each for name in ("initContainerStatuses", "containerStatuses") for each in dig(pod, "status", name) or ()]

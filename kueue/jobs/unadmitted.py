"""This module recognises a job that began to run before its kind was queued.

The shipped configuration of 0.1.0 left out some kinds, so their jobs ran even with the queue label. Stopping such a job
at the upgrade would lose its work. It runs on outside quota, is told so, and is queued if it is ever suspended.
"""

from kueue.api import names
from kueue.jobs import reading
from kueue.jobs.adapter import Adapter
from kueue.jobs.kinds import kubeflow
from kueue.jobs.kinds.common import is_placed
from kueue.jobs.kinds.spark import SparkApplication
from kueue.objects import Json, annotations_of

MESSAGE = "It started before its kind was queued, so it runs outside quota. Suspend it once to queue it."

_QUEUED_AFTER_FIRST_RELEASE: list[Adapter] = [
    *(kubeflow.KubeflowJob(name) for name in kubeflow.ROWS if name != "kubeflow.org/mpijob"),
    SparkApplication(),
]
_BY_KIND = {(each.resource.api_version, each.resource.kind): each for each in _QUEUED_AFTER_FIRST_RELEASE}


def predates_queueing(job: Json) -> bool:
    """The webhook names the submitter of every job that it sees being queued, and no edit can take that name off."""
    adapter = _BY_KIND.get((job["apiVersion"], job["kind"]))
    if adapter is None or names.SUBMITTER in annotations_of(job) or adapter.is_suspended(job) or adapter.outcome(job):
        return False
    return not any(is_placed(each.template) for each in reading.pod_sets(adapter, job))

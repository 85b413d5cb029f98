"""This module recognises a job that began to run before its kind was queued.

The shipped configuration of 0.1.0 left out some kinds, so their jobs ran even with the queue label. Stopping such a job
at the upgrade would lose its work. It runs on outside quota, is told so, and is queued if it is ever suspended.
"""

from kueue.api import names
from kueue.api.frameworks import FRAMEWORKS
from kueue.jobs import reading
from kueue.jobs.adapter import Adapter
from kueue.jobs.common import is_placed
from kueue.objects import Json, annotations_of

MESSAGE = "It started before its kind was queued, so it runs outside quota. Suspend it once to queue it."

_QUEUED_AFTER_FIRST_RELEASE = {
    *(FRAMEWORKS[f"kubeflow.org/{name}job"] for name in ("pytorch", "paddle", "xgboost", "tf", "jax")),
    FRAMEWORKS["sparkoperator.k8s.io/sparkapplication"],
}


def predates_queueing(adapter: Adapter, job: Json) -> bool:
    """The webhook names the submitter of every job that it sees being queued, and no edit can take that name off."""
    if adapter.resource not in _QUEUED_AFTER_FIRST_RELEASE or names.SUBMITTER in annotations_of(job):
        return False
    return not adapter.is_suspended(job) and not any(
        is_placed(each.template) for each in reading.pod_sets(adapter, job)
    )

"""This module recognises a job that began to run before its kind was queued.

The shipped configuration of 0.1.0 left out some kinds, so their jobs ran even with the queue label. Stopping such a job
at the upgrade would lose its work. It runs on outside quota, is told so, and is queued if it is ever suspended.
"""

from kueue.api import names
from kueue.api.frameworks import BUILT_IN
from kueue.jobs import reading
from kueue.jobs.kinds.common import make_adapter
from kueue.jobs.templates import is_placed
from kueue.objects import Json, annotations_of

MESSAGE = "It started before its kind was queued, so it runs outside quota. Suspend it once to queue it."

_QUEUED_AFTER_FIRST_RELEASE = {
    (each.resource.api_version, each.resource.kind): make_adapter(each)
    for each in BUILT_IN
    if not each.was_in_first_release
}


def predates_queueing(job: Json) -> bool:
    """The webhook records the submitter of every job that it queues, so a job without one was never queued."""
    adapter = _QUEUED_AFTER_FIRST_RELEASE.get((job["apiVersion"], job["kind"]))
    if adapter is None or names.SUBMITTER in annotations_of(job) or adapter.is_suspended(job) or adapter.outcome(job):
        return False
    return not any(is_placed(each.template) for each in reading.pod_sets(adapter, job))

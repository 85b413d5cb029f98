"""This module tells whether a job's queue dispatches to MultiKueue workers, and warns if the job's `managedBy`
disagrees.
"""

from kueue.api import names
from kueue.api.resources import ADMISSION_CHECKS, CLUSTER_QUEUES, LOCAL_QUEUES
from kueue.jobs import fields
from kueue.jobs.multikueue.adapter import MultiKueueAdapter
from kueue.lifecycle.queues import ClusterQueue, LocalQueue
from kueue.objects import Json, dig, make_key
from kueue.webhooks.lookup import Lookup


async def is_dispatched(lookup: Lookup, job: Json) -> bool | None:
    """Return whether the job's queue sends jobs to workers, or None if there is no such queue yet."""
    key = make_key(job["metadata"]["namespace"], fields.queue_name(job))
    local_queue = LocalQueue.of(await lookup.find(LOCAL_QUEUES, key)) if fields.queue_name(job) else None
    name = local_queue.cluster_queue if local_queue else ""
    if not name or (queue := await lookup.find(CLUSTER_QUEUES, name)) is None:
        return None
    checks = [await lookup.find(ADMISSION_CHECKS, check) for check in ClusterQueue(queue).admission_checks]
    return any(dig(check, "spec", "controllerName") == names.MULTIKUEUE_CHECK for check in checks)


async def advice(lookup: Lookup, kind: MultiKueueAdapter, job: Json) -> list[str]:
    """`managedBy` is set once, so a job cannot move between a queue that dispatches and one that does not."""
    dispatched = await is_dispatched(lookup, job)
    if dispatched and (obstacle := kind.obstacle(job)):
        return [obstacle]
    if dispatched is False and kind.is_taken_over(job):
        return [
            f"this job's managedBy is {names.MULTIKUEUE_CHECK} and its queue has no workers, so nothing will run it"
        ]
    return []

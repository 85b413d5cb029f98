"""Keeping a job that will run on a worker from running here too."""

from kueue.api import names
from kueue.api.resources import ADMISSION_CHECKS, CLUSTER_QUEUES, LOCAL_QUEUES
from kueue.jobs import fields
from kueue.jobs.multikueue.adapter import MultiKueueAdapter
from kueue.lifecycle.checks import check_rules
from kueue.objects import Json, dig, make_key
from kueue.webhooks.lookup import Lookup


async def is_dispatched(lookup: Lookup, job: Json) -> bool | None:
    """Whether its queue sends jobs to workers, or None if there is no such queue yet."""
    key = make_key(job["metadata"]["namespace"], fields.queue_name(job))
    name = dig(await lookup.find(LOCAL_QUEUES, key), "spec", "clusterQueue") if fields.queue_name(job) else None
    if not name or (queue := await lookup.find(CLUSTER_QUEUES, name)) is None:
        return None
    checks = [await lookup.find(ADMISSION_CHECKS, check) for check in check_rules(queue)]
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

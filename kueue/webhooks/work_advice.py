"""Warnings for a job or a Workload that is valid but will probably never start."""

from kueue.api.resources import CLUSTER_QUEUES, LOCAL_QUEUES, WORKLOAD_PRIORITY_CLASSES
from kueue.lifecycle.priority import MissingClass
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, dig, split_key
from kueue.objects.builtin import PRIORITY_CLASSES
from kueue.objects.times import format_time
from kueue.scheduler import reasons
from kueue.scheduler.messages import render_obstacle
from kueue.webhooks.lookup import Lookup, missing

_WAITS = "this waits until it is created"


async def about_priority_class(lookup: Lookup, absent: MissingClass) -> list[str]:
    classes = lookup.picture.priority_classes
    of_pods = absent.kind == PRIORITY_CLASSES.kind
    if await lookup.find(PRIORITY_CLASSES if of_pods else WORKLOAD_PRIORITY_CLASSES, absent.name):
        return []
    return [missing(absent.kind, absent.name, classes.of_pods if of_pods else classes.of_workloads, _WAITS)]


async def about_workload(lookup: Lookup, obj: Json) -> list[str]:
    workload = Workload({**obj, "metadata": {"name": "", "creationTimestamp": format_time(0), **obj["metadata"]}})
    if not workload.queue_name:
        return ["no LocalQueue is named, so this waits until one is"]
    if (local_queue := await lookup.find(LOCAL_QUEUES, workload.local_queue)) is None:
        queues = map(split_key, lookup.picture.local_queues)
        neighbours = [name for namespace, name in queues if namespace == workload.namespace]
        return [missing("LocalQueue", workload.queue_name, neighbours, _WAITS)]
    behind = dig(local_queue, "spec", "clusterQueue") or ""
    if behind not in lookup.picture.cluster_queues and await lookup.find(CLUSTER_QUEUES, behind) is None:
        return [missing("ClusterQueue", behind, (), f"LocalQueue {workload.queue_name} points to it, so {_WAITS}")]
    return _about_fit(lookup, workload, behind) if lookup.synced() else []


def _about_fit(lookup: Lookup, workload: Workload, cluster_queue: str) -> list[str]:
    fact = lookup.picture.workload_facts.waiting(workload, workload.key)
    if fact.blocked:
        return [f"this will not be admitted: {fact.blocked}"]
    verdict = lookup.picture.engine.never_fits(fact)
    if verdict is None or any(isinstance(obstacle, reasons.FlavorMissing) for obstacle in verdict.obstacles):
        return []
    obstacles = ", ".join(map(render_obstacle, verdict.obstacles))
    return [f"pod set {verdict.pod_set} can never fit in ClusterQueue {cluster_queue} as it stands: {obstacles}"]

"""The quota behind a LocalQueue, for users who may not read ClusterQueues. Others' work shows only as totals."""

import time

from kueue.answers import stopping_pods
from kueue.objects import Json
from kueue.quantity import format_amount
from kueue.visibility.route import Query, Reply
from kueue.visibility.schema import boolean, integer, record, records, text, text_map

_RESOURCE = {
    "flavor": text("The ResourceFlavor."),
    "resource": text("The resource."),
    "nominalQuota": text("The ClusterQueue's own quota."),
    "borrowingLimit": text("The most that the ClusterQueue may borrow. Absent if there is no limit."),
    "lendingLimit": text("The most that the ClusterQueue lends. Absent if there is no limit."),
    "used": text("Reserved through this LocalQueue."),
    "clusterQueueUsed": text("Reserved in the whole ClusterQueue."),
    "borrowed": text("The part of that which is borrowed."),
    "available": text("What could be reserved now without preemption, borrowing included."),
    "maximum": text("What could be reserved if nothing else ran in the cohort tree."),
}
_FIELDS = {
    "clusterQueue": text("The ClusterQueue behind the LocalQueue."),
    "active": boolean("Whether both queues can admit."),
    "resources": records(
        "One entry for each flavor and resource, with amounts as quantities. Empty if the ClusterQueue is missing.",
        _RESOURCE,
        optional=("borrowingLimit", "lendingLimit"),
    ),
    "waiting": text_map("What this LocalQueue's pending Workloads ask for, by resource."),
    "pendingWorkloads": integer("This LocalQueue's Workloads that wait for quota."),
    "admittedWorkloads": integer("This LocalQueue's Workloads that are admitted and unfinished."),
    "stoppingPods": integer("The Pods of its evicted or deleted jobs that are still stopping. They count as used."),
}
QUOTA = Reply("LocalQueueQuota", record("A LocalQueue's quota, usage and headroom.", _FIELDS))


async def of_local_queue(query: Query) -> Json:
    picture, engine = query.picture, query.picture.engine
    name = picture.cluster_queue_behind(query.key) or ""
    own, whole = engine.local_queue(query.key), engine.cluster_queue(name)
    resources = []
    for pair, quota in engine.quotas(name).items():
        flavor, resource = pair
        amounts = {
            "nominalQuota": quota.nominal,
            "borrowingLimit": quota.borrowing_limit,
            "lendingLimit": quota.lending_limit,
            "used": own.reserved.get(pair, 0),
            "clusterQueueUsed": whole.reserved.get(pair, 0),
            "borrowed": whole.borrowed.get(pair, 0),
            "available": engine.available(name, pair),
            "maximum": engine.ceiling(name, pair),
        }
        spelled = {field: format_amount(resource, amount) for field, amount in amounts.items() if amount is not None}
        resources.append({"flavor": flavor, "resource": resource, **spelled})
    return {
        "clusterQueue": name,
        "active": picture.local_queue_health(query.key).active,
        "resources": resources,
        "waiting": {resource: format_amount(resource, amount) for resource, amount in own.pending_requests.items()},
        "pendingWorkloads": own.counts.pending,
        "admittedWorkloads": own.counts.admitted,
        "stoppingPods": stopping_pods.count_in(picture, query.key, time.time()),
    }

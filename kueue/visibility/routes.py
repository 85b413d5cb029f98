"""Every route. To add one, add a row here, and its name to a role in the chart's rbac/users.yaml."""

from kueue.api.resources import VERSIONS
from kueue.visibility import pending, quota
from kueue.visibility.route import Parent, Route

CLUSTER_QUEUE = Parent("clusterqueues", "ClusterQueue", False, lambda picture, key: key in picture.cluster_queues)
LOCAL_QUEUE = Parent("localqueues", "LocalQueue", True, lambda picture, key: key in picture.local_queues)

ROUTES = (
    Route(
        CLUSTER_QUEUE,
        "pendingworkloads",
        "The Workloads that wait in a ClusterQueue, from every namespace.",
        pending.SUMMARY,
        pending.in_cluster_queue,
        pending.PAGING,
        VERSIONS,
    ),
    Route(
        LOCAL_QUEUE,
        "pendingworkloads",
        "The Workloads that wait in a LocalQueue. `offset` counts only these.",
        pending.SUMMARY,
        pending.in_local_queue,
        pending.PAGING,
        VERSIONS,
    ),
    Route(
        LOCAL_QUEUE,
        "quota",
        "The quota behind a LocalQueue, how much is in use, and how much is left.",
        quota.QUOTA,
        quota.of_local_queue,
    ),
)

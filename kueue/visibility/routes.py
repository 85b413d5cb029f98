"""This module lists every route. To add one, add it here, and add its name to a role in the chart's rbac/users.yaml."""

from dataclasses import replace

from kueue.api.resources import VERSIONS
from kueue.visibility import drains, pending, quota, usage, waiting, what_if_handlers
from kueue.visibility.route import ParentKind, Route

CLUSTER_QUEUE = ParentKind("clusterqueues", "ClusterQueue", False, lambda state, key: key in state.cluster_queues)
LOCAL_QUEUE = ParentKind("localqueues", "LocalQueue", True, lambda state, key: key in state.local_queues)
# The record of runs outlasts the queues, so these routes also answer for a queue that has been deleted.
PAST_CLUSTER_QUEUE, PAST_LOCAL_QUEUE = (replace(each, exists=lambda *_: True) for each in (CLUSTER_QUEUE, LOCAL_QUEUE))
WORKLOAD = ParentKind("workloads", "Workload", True, lambda state, key: state.workload(key) is not None)
SCHEDULER = ParentKind("schedulers", "Scheduler", False, lambda state, key: key == "default")

ROUTES = (
    Route(
        CLUSTER_QUEUE,
        "pendingworkloads",
        "The Workloads that wait in a ClusterQueue, from every namespace.",
        "PendingWorkloadsSummary",
        pending.in_cluster_queue,
        pending.PAGING,
        VERSIONS,
    ),
    Route(
        LOCAL_QUEUE,
        "pendingworkloads",
        "The Workloads that wait in a LocalQueue. `offset` counts only these.",
        "PendingWorkloadsSummary",
        pending.in_local_queue,
        pending.PAGING,
        VERSIONS,
    ),
    Route(
        LOCAL_QUEUE,
        "quota",
        "The quota behind a LocalQueue, how much is in use, and how much is left.",
        "LocalQueueQuota",
        quota.of_local_queue,
    ),
    Route(
        PAST_CLUSTER_QUEUE,
        "usage",
        "Who held how much quota in a ClusterQueue, or in all if the name is `-`.",
        "Usage",
        usage.summed,
        usage.PERIOD,
    ),
    Route(
        PAST_CLUSTER_QUEUE,
        "runs",
        "Each run in a ClusterQueue, or in all if the name is `-`.",
        "RunList",
        usage.listed,
        usage.PAGING,
    ),
    Route(
        PAST_LOCAL_QUEUE,
        "usage",
        "Who held how much quota in a LocalQueue, or in all of the namespace if the name is `-`.",
        "Usage",
        usage.summed,
        usage.PERIOD,
    ),
    Route(
        PAST_LOCAL_QUEUE,
        "runs",
        "Each run in a LocalQueue, or in all of the namespace if the name is `-`.",
        "RunList",
        usage.listed,
        usage.PAGING,
    ),
    Route(
        LOCAL_QUEUE,
        "forecast",
        "When each Workload that waits in a LocalQueue will start.",
        "LocalQueueForecast",
        what_if_handlers.of_local_queue,
    ),
    Route(
        WORKLOAD,
        "explanation",
        "Why a Workload is not running, and what would start it.",
        "WorkloadExplanation",
        what_if_handlers.of_workload,
        what_if_handlers.WITH_FORECAST,
    ),
    Route(
        LOCAL_QUEUE,
        "plan",
        "What the posted List of this namespace's new jobs would do. Other namespaces' work shows as totals.",
        "Plan",
        what_if_handlers.of_objects,
        body="ObjectList",
    ),
    Route(
        SCHEDULER,
        "plan",
        "What the posted List of queues, cohorts, flavors and new jobs would do. The one scheduler is `default`.",
        "Plan",
        what_if_handlers.of_objects,
        body="ObjectList",
    ),
    Route(SCHEDULER, "drains", "Each drain, and what still runs on its quota.", "DrainList", drains.listed),
    Route(
        CLUSTER_QUEUE,
        "waiting",
        "A page of the Workloads that wait in a ClusterQueue, with why.",
        "WaitingList",
        waiting.in_cluster_queue,
        waiting.PAGING,
    ),
    Route(
        LOCAL_QUEUE,
        "waiting",
        "A page of the Workloads that wait in a LocalQueue, with why.",
        "WaitingList",
        waiting.in_local_queue,
        waiting.PAGING,
    ),
)


def routes_in(version: str) -> list[Route]:
    return [route for route in ROUTES if version in route.versions]

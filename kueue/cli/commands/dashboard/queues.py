"""This module has the dashboard's views of quota: the queues, their budgets, the nodes and the time windows."""

from heapq import nlargest
from operator import itemgetter

from kueue.api.resources import LOCAL_QUEUES, TIME_WINDOWS
from kueue.cli.client import quota_reader
from kueue.cli.client.node_reader import read_flavors
from kueue.cli.commands.dashboard.parameters import Parameters, object_key
from kueue.cli.output import budgets
from kueue.cli.quota_tree import QuotaUsage, UsageNode, queues_by_name
from kueue.client.cluster import history
from kueue.client.cluster.session import Session
from kueue.lifecycle.queues import LocalQueue
from kueue.objects import Json, dig, key_of, split_key
from kueue.visibility.replies.usage import QueueBudget

MOST_ROWS = 25
MOST_CHANGES = 6  # A time window's row lists this many of its changes of quota.
_WINDOW_ORDER = {"Open": 0, "Invalid": 1, "Scheduled": 2}


class QueueViews:
    def __init__(self, session: Session, namespace: str) -> None:
        self._session = session
        self._namespace = namespace

    async def overview(self, _parameters: Parameters) -> Json:
        if self._namespace:
            queues = await quota_reader.list_local_queues(self._session, self._namespace)
            trees = await quota_reader.read_local_queues(self._session, queues)
        else:
            trees = await quota_reader.read_hierarchy(self._session)
        return {"namespace": self._namespace, "trees": [_drawable(tree) for tree in trees]}

    async def queue(self, parameters: Parameters) -> Json:
        """Return one queue's usage. A LocalQueue is named as namespace/name, and a ClusterQueue by its name alone."""
        namespace, name = split_key(object_key(parameters.get("queue")))
        if namespace:
            if (obj := await self._session.find(LOCAL_QUEUES, name, namespace)) is None:
                return {"gone": True}
            [local] = await quota_reader.read_local_queues(self._session, [LocalQueue(obj)])
            return {"node": _drawable(local), "clusterQueue": "" if self._namespace else LocalQueue(obj).cluster_queue}
        if (node := queues_by_name(await quota_reader.read_hierarchy(self._session)).get(name)) is None:
            return {"gone": True}
        queues = await quota_reader.list_local_queues(self._session, self._namespace)
        feeding = [each for each in queues if each.cluster_queue == name]
        busiest = nlargest(MOST_ROWS, feeding, lambda each: each.pending_workloads)
        return {"node": _drawable(node), "localQueues": [each.key for each in busiest], "total": len(feeding)}

    async def budgets(self, _parameters: Parameters) -> Json:
        """Return the budgets that are closest to being spent."""
        items = (await history.budgets(self._session, self._namespace)).body.budgets
        rows = [{"cells": budgets.table_row(each), "share": _share_spent(each)} for each in items]
        most_spent = nlargest(MOST_ROWS, rows, itemgetter("share"))
        return {"headings": budgets.HEADINGS, "total": len(rows), "rows": most_spent}

    async def nodes(self, _parameters: Parameters) -> Json:
        flavors = await read_flavors(self._session, with_pods=True)
        return {"flavors": [each.to_json() for each in flavors], "hasPods": all(each.has_pods for each in flavors)}

    async def windows(self, _parameters: Parameters) -> Json:
        """Return the time windows. The open ones come first, and then those that open soonest."""
        rows = [_window(each) async for each in self._session.items(TIME_WINDOWS)]
        rows.sort(key=lambda row: (_WINDOW_ORDER.get(row["state"], len(_WINDOW_ORDER)), row["opens"]))
        return {"total": len(rows), "items": rows[:MOST_ROWS]}


def _window(window: Json) -> Json:
    status = window.get("status") or {}
    changes = status.get("changes") or []
    return {
        "name": key_of(window),
        "state": status.get("state") or "New",
        "opens": status.get("opens") or window["spec"]["from"],
        "closes": status.get("closes") or window["spec"]["until"],
        "repeats": dig(window, "spec", "repeat", "every"),
        "changes": changes[:MOST_CHANGES],
        "moreChanges": len(changes[MOST_CHANGES:]),
        "problem": status.get("problem"),
    }


def _share_spent(budget: QueueBudget) -> float:
    return budget.spent_seconds / budget.limit_seconds if budget.left_seconds else 1.0


def _drawable(node: UsageNode) -> Json:
    """Return a node as `top -o json` prints it, and add the parts of each bar as fractions of its length."""
    document = node.to_json() | {"children": [_drawable(child) for child in node.children]}
    for entry, usage in zip(document["resources"], node.resources.values(), strict=True):
        entry["bar"] = _bar(usage, is_local=node.kind == LOCAL_QUEUES.kind)
    return document


def _bar(usage: QuotaUsage, *, is_local: bool) -> dict[str, float]:
    """A LocalQueue shares its quota, so its bar also marks the part that others use or a drain has taken."""
    if usage.quota is None:
        return {}
    whole, borrowed = max(usage.quota, usage.used, 1), min(usage.borrowed or 0, usage.used)
    parts = {"own": usage.used - borrowed, "borrowed": borrowed}
    if not is_local:
        parts["lent"] = usage.lent or 0
    elif usage.headroom is not None:
        parts["unavailable"] = max(0, usage.quota - usage.used - usage.headroom)
    return {part: amount / whole for part, amount in parts.items()}

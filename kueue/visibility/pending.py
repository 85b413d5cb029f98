"""This module handles the `pendingworkloads` routes, which list waiting Workloads in the order they will be tried."""

import asyncio
from collections.abc import Callable
from operator import attrgetter

import orjson

from kueue.objects import Json, dig, split_key
from kueue.scheduler import QueuePosition
from kueue.state.cluster import ClusterState
from kueue.visibility.route import IntegerParameter, Query

# A page up to this long is a consistent snapshot. A longer one is read in slices, and the scheduler runs between them.
SLICE = 1000
_OWNER_FIELDS = ("apiVersion", "kind", "name", "uid")

PAGING = (
    IntegerParameter("offset", "How many Workloads to skip.", default=0),
    IntegerParameter("limit", "The most Workloads to return.", default=1000, most=100_000),
)


async def in_cluster_queue(query: Query) -> Json:
    return await _page(query, query.state.engine.workloads.pending_in_cluster_queue, attrgetter("in_cluster_queue"))


async def in_local_queue(query: Query) -> Json:
    return await _page(query, query.state.engine.workloads.pending_in_local_queue, attrgetter("in_local_queue"))


async def _page(
    query: Query, read: Callable[[str, int, int], list[QueuePosition]], index_of: Callable[[QueuePosition], int]
) -> Json:
    state, offset, left = query.state, query.parameters["offset"], query.parameters["limit"]
    listed: set[str] = set()  # A Workload that moves back meanwhile would come up again.
    slices: list[bytes] = []
    while True:
        positions = read(query.key, offset, min(left, SLICE))
        if items := [_item(state, each) for each in positions if each.workload.key not in listed]:
            slices.append(orjson.dumps(items)[1:-1])
        listed.update(each.workload.key for each in positions)
        left -= len(positions)
        if len(positions) < SLICE or not left:
            return {"items": [orjson.Fragment(encoded) for encoded in slices]}
        await asyncio.sleep(0)
        last = _last_unchanged(state, positions)
        # Admissions move the rest forward, so continue from where the last listed Workload is now.
        offset = offset if last is None else min(index_of(last) + 1, offset + SLICE)


def _last_unchanged(state: ClusterState, listed: list[QueuePosition]) -> QueuePosition | None:
    for earlier in reversed(listed):
        position = state.engine.workloads.position(earlier.workload.key)
        if position is not None and position.workload == earlier.workload:
            return position
    return None


def _item(state: ClusterState, position: QueuePosition) -> Json:
    waiting = position.workload
    namespace, name = split_key(waiting.key)
    workload = state.workload(waiting.key)
    stored = workload.metadata if workload else {}
    metadata = {"name": name, "namespace": namespace, "creationTimestamp": stored.get("creationTimestamp")}
    if owners := stored.get("ownerReferences"):
        metadata["ownerReferences"] = [{field: dig(owner, field) for field in _OWNER_FIELDS} for owner in owners]
    return {
        "metadata": metadata,
        "priority": waiting.priority,
        "localQueueName": split_key(waiting.local_queue)[1],
        "positionInClusterQueue": position.in_cluster_queue,
        "positionInLocalQueue": position.in_local_queue,
    }

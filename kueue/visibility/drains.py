"""This module handles the route that lists each drain, with the Workloads that still run on its quota."""

import heapq
import time
from collections.abc import Iterator

from kueue.kube.client.rate import in_slices
from kueue.objects import Json, split_key
from kueue.objects.times import format_time
from kueue.scheduler import DrainPlugin, ReservedWorkload
from kueue.state.cluster import ClusterState
from kueue.visibility.route import Query

MOST_NAMED = 20


async def listed(query: Query) -> Json:
    state, items = query.state, []
    async for drained, drain in in_slices(state.engine.plugin(DrainPlugin).all_drains()):
        holders = state.engine.plugin(DrainPlugin).must_stop_for(drained.kind, drained.name)
        entry = {
            "kind": drained.kind,
            "name": drained.name,
            "by": format_time(drain.by),
            "due": drain.by <= time.time(),
        }
        items.append(entry | {"evicts": drain.evicts, "total": len(holders), "workloads": [*_named(state, holders)]})
    return {"items": items}


def _named(state: ClusterState, holders: list[ReservedWorkload]) -> Iterator[Json]:
    for reserved in heapq.nsmallest(MOST_NAMED, holders, key=lambda each: (each.reserved_at, each.key)):
        namespace, name = split_key(reserved.key)
        job = workload.job if (workload := state.workload(reserved.key)) else ""
        yield {
            "namespace": namespace,
            "name": name,
            "job": job,
            "clusterQueue": reserved.cluster_queue,
            "evicted": reserved.evicted,
        }

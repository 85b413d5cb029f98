"""Each drain, and what still runs on its quota."""

import heapq
import time
from collections.abc import Iterator

from kueue.answers.drains import all_drains
from kueue.cluster.picture import Picture
from kueue.kube.rate import in_slices
from kueue.objects import Json, split_key
from kueue.objects.times import format_time
from kueue.scheduler.facts import Reserved
from kueue.visibility.route import Query

MOST_NAMED = 20


async def listed(query: Query) -> Json:
    picture, items = query.picture, []
    async for drained, drain in in_slices(all_drains(picture.engine)):
        holders = picture.engine.on_drained(drained.kind, drained.name)
        entry = {
            "kind": drained.kind,
            "name": drained.name,
            "by": format_time(drain.by),
            "due": drain.by <= time.time(),
        }
        items.append(entry | {"evicts": drain.evicts, "total": len(holders), "workloads": [*_named(picture, holders)]})
    return {"items": items}


def _named(picture: Picture, holders: list[Reserved]) -> Iterator[Json]:
    for fact in heapq.nsmallest(MOST_NAMED, holders, key=lambda each: (each.reserved_at, each.key)):
        namespace, name = split_key(fact.key)
        job = workload.job if (workload := picture.workload(fact.key)) else ""
        yield {
            "namespace": namespace,
            "name": name,
            "job": job,
            "clusterQueue": fact.cluster_queue,
            "evicted": fact.evicted,
        }

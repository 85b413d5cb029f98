"""This benchmark times a page of a queue and a scrape, with no API server: `python -m benchmarks.visibility`."""

import asyncio
import gc
import statistics
import time
from collections.abc import Awaitable

import click
import orjson
import uvloop

from kueue.api import resources
from kueue.api.config import load
from kueue.lifecycle.settings import Settings
from kueue.manager.metrics_endpoint import in_chunks
from kueue.metrics.registry import Registry
from kueue.objects import Json, Resource, key_of
from kueue.scheduler import Admit
from kueue.state import decision_writes
from kueue.state.cluster import ClusterState
from kueue.state.translate.queues import engine_options
from kueue.visibility import pending
from kueue.visibility.route import Query
from kueue.visibility.what_if import WhatIfService

CONFIG = load(
    b"{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, metrics: {enableClusterQueueResources: true}}"
)
RESOURCES = ("cpu", "memory", "example.com/gpu")
POD_SETS = [{"name": "main", "template": {"spec": {"containers": [{"resources": {"requests": {"cpu": "1"}}}]}}}]


class OfflineCluster:
    def __init__(self) -> None:
        self._workloads: dict[str, bytes] = {}  # These are encoded, as in the manager's informer.
        self.state = ClusterState(Settings.from_config(CONFIG), engine_options(CONFIG), self._workload)
        self._observers = self.state.observers()
        self._add(resources.RESOURCE_FLAVORS, "default", {})

    def add_queue(self, name: str, waiting: int, cohort: str = "") -> None:
        flavor = {"name": "default", "resources": [{"name": each, "nominalQuota": "1"} for each in RESOURCES]}
        groups = [{"coveredResources": RESOURCES, "flavors": [flavor]}]
        self._add(
            resources.CLUSTER_QUEUES, name, {"namespaceSelector": {}, "cohortName": cohort, "resourceGroups": groups}
        )
        self._add(resources.LOCAL_QUEUES, name, {"clusterQueue": name})
        for number in range(waiting):
            self._add(
                resources.WORKLOADS,
                f"{name}-{number}",
                {"queueName": name, "priority": number % 7, "podSets": POD_SETS},
            )

    def _workload(self, key: str) -> Json:
        return dict(orjson.loads(self._workloads[key]))

    def _add(self, resource: Resource, name: str, spec: Json) -> None:
        metadata = {"name": name, "uid": name, "creationTimestamp": "2026-01-01T00:00:00Z"}
        metadata |= {"namespace": "team"} if resource.namespaced else {}
        obj = {"kind": resource.kind, "metadata": metadata, "spec": spec}
        if resource == resources.WORKLOADS:
            self._workloads[key_of(obj)] = orjson.dumps(obj)
        self._observers[resource](key_of(obj), None, obj)


async def timed(work: Awaitable[int]) -> tuple[float, float, int]:
    """Return the milliseconds that the work takes, its longest stall of the event loop, and its result."""
    task, began = asyncio.ensure_future(work), time.perf_counter()
    last, longest = began, 0.0
    while not task.done():
        await asyncio.sleep(0)
        now = time.perf_counter()
        last, longest = now, max(longest, now - last)
    return (last - began) * 1000, longest * 1000, task.result()


def report(title: str, runs: list[tuple[float, float, int]]) -> None:
    took, stalls, sizes = zip(*runs, strict=True)
    columns = (f"{each:.1f}" for each in (statistics.median(took), statistics.median(stalls), max(stalls)))
    click.echo(f"| {title} | {' | '.join(columns)} | {sizes[0]:,} |")


async def pages(waiting: int) -> None:
    cluster = OfflineCluster()
    cluster.add_queue("deep", waiting)
    gc.freeze()  # The manager does the same once its informers have synced.

    async def page(offset: int, limit: int) -> int:
        query = Query(cluster.state, "deep", {"offset": offset, "limit": limit}, WhatIfService(cluster.state, CONFIG))
        return len(orjson.dumps(await pending.in_cluster_queue(query)))

    report(f"100 from the middle of {waiting:,}", [await timed(page(waiting // 2, 100)) for _ in range(50)])
    report(f"all of {waiting:,}", [await timed(page(0, waiting)) for _ in range(3)])


async def scrapes(queues: int) -> None:
    """Each queue has admitted a Workload, so that it has its counters and histograms."""
    cluster = OfflineCluster()
    for number in range(queues):
        cluster.add_queue(f"queue-{number}", 2, f"cohort-{number // 20}")
    registry, now = Registry(CONFIG, cluster.state), time.time()
    for decision in cluster.state.decide(now, queues, queues * 2).decisions:
        if isinstance(decision, Admit) and (write := decision_writes.reservation(cluster.state, decision, now)):
            registry.lifecycle.written(write, now)
    gc.freeze()

    async def scrape() -> int:
        return sum([len(chunk) async for chunk in in_chunks(registry.render("leader", (), synced=True))])

    report(f"a scrape of {queues:,} ClusterQueues and LocalQueues", [await timed(scrape()) for _ in range(5)])


@click.command(help=__doc__)
@click.option("--scale", type=click.FloatRange(0.001), default=1.0, help="Multiplies every count.")
def main(scale: float) -> None:
    click.echo("| Request | Median ms | A run's longest stall: median ms | Worst ms | Bytes |\n|" + " --- |" * 5)
    for waiting in (1000, 100_000):
        uvloop.run(pages(int(waiting * scale)))
    uvloop.run(scrapes(int(1000 * scale)))


if __name__ == "__main__":
    main()

"""This benchmark measures how long a Job takes to start on one of two workers, and the writes that it costs.

Run it as `python -m benchmarks.multikueue`. Jobs go one at a time, and then in a burst. Their Pods end at once, and
writes are counted until the workers are empty.
"""

import asyncio
import contextlib
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import yaml

from kueue.api.resources import CLUSTER_QUEUES, WORKLOADS
from kueue.kube.informer.informer import Informer
from kueue.objects import Json
from kueue.objects.builtin import JOBS
from kueue.objects.conditions import is_true
from kueue.sandbox.demo import EXAMPLES
from kueue.sandbox.installation import Installation
from kueue.sandbox.nodes import RUN_SECONDS
from kueue.sandbox.process import until
from kueue.sandbox.workers import SandboxWorker, apply_example_queues, join, start_cluster, start_workers
from tools.markdown import table


class Run:
    def __init__(self, home: Installation, workers: list[SandboxWorker]) -> None:
        self._home = home
        self._workers = workers
        self._job = yaml.safe_load((EXAMPLES / "job.yaml").read_bytes())
        self._job["spec"] |= {"parallelism": 1, "completions": 1}
        template = self._job["spec"]["template"]
        template["metadata"]["annotations"][RUN_SECONDS] = "0"
        template["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "1m"}}  # None waits for quota.
        self._started: dict[str, asyncio.Future[float]] = {}
        self.informers = [Informer(worker.manager.installation.client, JOBS) for worker in workers]
        for informer in self.informers:
            informer.subscribe(self._seen)

    async def measure(self, title: str, count: int, *, together: bool) -> list[str]:
        planes = [self._home.access, *(worker.plane for worker in self._workers)]
        marks = [plane.audit_mark() for plane in planes]
        names = [f"{title.split()[0].lower()}-{number}" for number in range(count)]
        if together:
            waits = list(await asyncio.gather(*map(self._dispatch, names)))
        else:
            waits = [await self._dispatch_alone(name) for name in names]
        rate = f"{count / max(waits):.1f}" if together else ""
        await until(self._is_over, "the Jobs to finish")
        writes: Counter[str] = Counter()
        for plane, mark in zip(planes, marks, strict=True):
            account = self._home.username if plane is self._home.access else ":multikueue"
            for write in plane.audited_writes(mark):
                resource = write.get("objectRef", {}).get("resource")
                if write["user"]["username"].endswith(account) and resource != "leases":
                    writes["events" if resource == "events" else "home" if plane is self._home.access else "away"] += 1
        each = [f"{writes[name] / count:.1f}" for name in ("home", "away", "events")]
        return [title, str(count), f"{statistics.median(waits) * 1000:.0f}", f"{max(waits) * 1000:.0f}", rate, *each]

    async def _dispatch_alone(self, name: str) -> float:
        waited = await self._dispatch(name)
        await until(self._is_over, f"{name} to finish")
        return waited

    async def _dispatch(self, name: str) -> float:
        started = self._started[f"default/{name}"] = asyncio.Future[float]()
        began = time.monotonic()
        await self._home.client.create(JOBS, {**self._job, "metadata": {**self._job["metadata"], "name": name}})
        return await asyncio.wait_for(started, 60) - began

    def _seen(self, key: str, _old: Json | None, new: Json | None) -> None:
        if new is not None and not new["spec"]["suspend"] and not self._started[key].done():
            self._started[key].set_result(time.monotonic())

    async def _is_over(self) -> bool:
        return not any(map(len, self.informers)) and all(
            is_true(workload, "Finished") for workload in await self._home.client.list(WORKLOADS)
        )


async def run(folder: Path, singly: int, burst: int) -> list[list[str]]:
    async with contextlib.AsyncExitStack() as stack:
        _, manager = await start_cluster(stack, folder, 0, audit=True)
        workers = await start_workers(stack, folder, 2, 0, audit=True)
        await manager.wait_until_serving()
        home = manager.installation
        await join(home, workers)
        await apply_example_queues(home, workers)

        async def is_active() -> bool:
            return is_true(await home.client.get(CLUSTER_QUEUES, "research"), "Active")

        await until(is_active, "the queue to be active")
        bench = Run(home, workers)
        for informer in bench.informers:
            stack.callback(asyncio.create_task(informer.run()).cancel)
        await bench.measure("Warm-up", 2, together=True)
        return [
            await bench.measure("One at a time", singly, together=False),
            await bench.measure("Burst", burst, together=True),
        ]


@click.command()
@click.option("--singly", type=click.IntRange(1), default=10, help="Jobs that go one at a time.")
@click.option("--burst", type=click.IntRange(1), default=60, help="Jobs that are created at once.")
def main(singly: int, burst: int) -> None:
    with tempfile.TemporaryDirectory(prefix="kueue-bench-") as folder:
        rows = asyncio.run(run(Path(folder), singly, burst))
    header = (
        "Load",
        "Jobs",
        "Median start, ms",
        "Slowest, ms",
        "Starts/s",
        "Writes on the manager",
        "On workers",
        "Events",
    )
    click.echo(table(header, rows))


if __name__ == "__main__":
    main()

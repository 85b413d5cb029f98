"""This scenario has three classes of Workloads that borrow from and preempt each other, in five cohorts."""

import asyncio
import statistics
import time
from typing import NamedTuple

from benchmarks import floor
from benchmarks.meters import memory_mib
from benchmarks.rig import FLAVOR, IN_FLIGHT, NAMESPACE, Arrivals, Measurements, Rig, in_flight
from kueue.api.resources import WORKLOADS
from kueue.kube.client.rest import Client
from kueue.kube.informer.informer import Informer
from kueue.kube.runtime.workqueue import WorkQueue
from kueue.objects import Json, dig, make_key
from kueue.objects.conditions import find_condition, is_true, set_condition
from kueue.objects.patches import clone, fenced_diff
from tests.support import builders


class WorkloadClass(NamedTuple):
    workloads: int
    cpu: int
    priority: int
    run_seconds: float
    interval: float


CLASSES = {
    "small": WorkloadClass(350, 1, 50, 0.2, 0.1),
    "medium": WorkloadClass(100, 5, 100, 0.5, 0.5),
    "large": WorkloadClass(50, 20, 200, 1.0, 1.2),
}
COHORT_OF = {f"q{cohort}{member}": f"c{cohort}" for cohort in range(5) for member in range(6)}


async def mixed(rig: Rig) -> Measurements:
    await rig.add_queues([_cluster_queue(name, cohort) for name, cohort in COHORT_OF.items()])
    streams = [_stream(rig, size, queue) for queue in COHORT_OF for size in CLASSES]
    count = sum(map(len, streams))
    workloads = await rig.watch(WORKLOADS)
    finished = Arrivals(workloads, lambda workload: is_true(workload, "Finished"))
    # Its own connections, so that it never waits behind the creations.
    async with rig.client.sibling() as client, rig.costs(count, "Workload") as costs:
        runner = Runner(client, workloads)
        began = time.monotonic()
        if rig.manager:
            rig.background(runner.queue.run())
            await asyncio.gather(*(runner.submit(rig.client, stream) for stream in streams))
        else:
            await in_flight(lambda workload: _bare_life(rig, workload), [each for one in streams for each in one])
        seconds = await finished.count(count) - began
    measurements = {"wall time (s)": seconds}
    if rig.manager:
        measurements |= {f"mean wait of {size} (s)": runner.mean_wait(size) for size in CLASSES}
        measurements |= {"evictions": runner.evictions, "peak memory (MiB)": memory_mib(rig.manager.pid)}
    return measurements | costs


class Runner:
    """This plays the jobs' controller. It finishes a Workload after its run time, and releases an evicted one."""

    def __init__(self, client: Client, workloads: Informer) -> None:
        self.queue = WorkQueue("runner", self._reconcile, IN_FLIGHT)
        self.evictions = 0
        self._client = client
        self._workloads = workloads
        self._submitted: dict[str, float] = {}
        self._admitted: dict[str, float] = {}
        workloads.subscribe(self._take)

    async def submit(self, client: Client, stream: list[Json]) -> None:
        began = time.monotonic()
        for number, workload in enumerate(stream):
            key = make_key(NAMESPACE, workload["metadata"]["name"])
            # Waits count from the timetable, so that a subject gains nothing by slowing the creations down.
            self._submitted[key] = began + number * CLASSES[_size(key)].interval
            await asyncio.sleep(self._submitted[key] - time.monotonic())
            await client.create(WORKLOADS, workload)

    def mean_wait(self, size: str) -> float:
        """A wait lasts until the last admission, which is the one that ran to its end."""
        return statistics.mean(at - self._submitted[key] for key, at in self._admitted.items() if _size(key) == size)

    def _take(self, key: str, old: Json | None, new: Json | None) -> None:
        if new and is_true(new, "Admitted"):
            if not (old and is_true(old, "Admitted")):
                self._admitted[key] = time.monotonic()
            self.queue.add(key)

    async def _reconcile(self, key: str) -> float | None:
        workload = self._workloads.get(key)
        if not workload or is_true(workload, "Finished") or not dig(workload, "status", "admission"):
            return None
        evicted = is_true(workload, "Evicted")
        if not evicted and (left := self._admitted[key] + CLASSES[_size(key)].run_seconds - time.monotonic()) > 0:
            return left
        patch = fenced_diff(workload, _released(workload) if evicted else _finished(workload))
        version = workload["metadata"]["resourceVersion"]
        await self._workloads.write(key, version, lambda: self._client.merge_patch(WORKLOADS, key, patch, "status"))
        self.evictions += evicted
        return None


def _cluster_queue(name: str, cohort: str) -> Json:
    quota = {FLAVOR: {"cpu": {"nominalQuota": "20", "borrowingLimit": "100"}}}
    preemption = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
    return builders.cluster_queue(name, quota, cohortName=cohort, preemption=preemption)


def _stream(rig: Rig, size: str, queue: str) -> list[Json]:
    kind = CLASSES[size]
    names = (f"{size}-{queue}-{number}" for number in range(rig.scaled(kind.workloads)))
    return [builders.workload(name, queue, cpu=kind.cpu, priority=kind.priority) for name in names]


def _size(key: str) -> str:
    return key.removeprefix(f"{NAMESPACE}/").partition("-")[0]


def _finished(workload: Json) -> Json:
    changed = clone(workload)
    set_condition(changed, "Finished", True, "Succeeded", "Finished by the benchmark", time.time())
    return changed


def _released(workload: Json) -> Json:
    changed, now = clone(workload), time.time()
    eviction = find_condition(workload, "Evicted") or {}
    del changed["status"]["admission"]
    set_condition(changed, "QuotaReserved", False, "Pending", eviction["message"], now)
    set_condition(changed, "Admitted", False, "NoReservation", "The workload has no reservation", now)
    set_condition(changed, "Requeued", True, eviction["reason"], eviction["message"], now)
    return changed


async def _bare_life(rig: Rig, workload: Json) -> None:
    name = workload["metadata"]["name"]
    await rig.client.create(WORKLOADS, workload)
    await floor.admit(rig, name, workload["spec"]["queueName"])
    await rig.client.apply(WORKLOADS, _finished(builders.make(WORKLOADS, name)), "runner", "status")

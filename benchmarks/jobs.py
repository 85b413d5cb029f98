"""These scenarios time Jobs from their creation until they are unsuspended, in a burst and one at a time."""

import asyncio
import statistics
import time

from benchmarks import floor
from benchmarks.meters import memory_mib
from benchmarks.rig import FLAVOR, Arrivals, Measurements, Rig, in_flight
from kueue.objects.builtin import JOBS
from tests.support import builders

QUEUES = 10
PAUSE_SECONDS = 0.25  # So that each Job finds the cluster idle.


async def burst(rig: Rig) -> Measurements:
    count = rig.scaled(1000)
    started = await _prepare(rig, count)
    async with rig.costs(count, "Job") as costs:
        began = time.monotonic()
        await in_flight(lambda number: _submit(rig, number), range(count))
        seconds = await started.count(count) - began
    memory = {"peak memory (MiB)": memory_mib(rig.manager.pid)} if rig.manager else {}
    return {"Jobs a second": count / seconds, "wall time (s)": seconds, **memory, **costs}


async def latency(rig: Rig) -> Measurements:
    count = rig.scaled(60)
    started = await _prepare(rig, 2 * count)

    async def milliseconds(number: int, pause: float) -> float:
        await asyncio.sleep(pause)
        began = time.monotonic()
        await _submit(rig, number)
        return 1000 * (await started.count(number + 1) - began)

    async with rig.costs(count, "Job") as costs:
        waits = [await milliseconds(number, PAUSE_SECONDS) for number in range(count)]
    back_to_back = [await milliseconds(count + number, 0) for number in range(count)]
    return {
        "median latency (ms)": statistics.median(waits),
        "worst latency (ms)": max(waits),
        "median latency with no pause (ms)": statistics.median(back_to_back),
        **costs,
    }


async def _prepare(rig: Rig, room: int) -> Arrivals:
    await rig.add_queues([builders.cluster_queue(f"q{number}", {FLAVOR: {"cpu": room}}) for number in range(QUEUES)])
    return Arrivals(await rig.watch(JOBS), lambda job: not job["spec"]["suspend"])


async def _submit(rig: Rig, number: int) -> None:
    job = await rig.client.create(JOBS, builders.job(f"job-{number}", f"q{number % QUEUES}", suspend=True))
    if not rig.manager:
        await floor.start_job(rig, job)

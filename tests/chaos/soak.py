"""This module runs one manager for a long time under Jobs, scrapes and queries, and checks that its memory is flat."""

import asyncio
import contextlib
import itertools
import os
import re
import signal
import statistics
import sys
import time
from typing import NamedTuple

from benchmarks.meters import memory_mib
from kueue.api import resources
from kueue.kube.client.errors import KubeError
from tests.chaos.stream import TEAMS
from tests.chaos.world import patiently
from tests.support.live.observing import Series

GAUGED_MANAGER = (sys.executable, "-m", "tests.chaos.gauged", "manager")
READINGS = 30
QUERY_SECONDS = 5
MOST_UNSENT_EVENTS = 50
MOST_GROWTH_MIB = 1.5
MOST_BYTES_A_JOB = 50
_VISIBILITY = f"/apis/{resources.VISIBILITY_GROUP}/v1beta2"


class MemorySample(NamedTuple):
    jobs: int
    resident_mib: float
    objects: int  # In bytes: the least since the last reading, which leaves out most of the work in hand.


def growth(readings):
    """Return the growth of resident memory from the middle third of the readings to the last. The first is warm-up."""
    third, sizes = len(readings) // 3, [each.resident_mib for each in readings]
    return statistics.median(sizes[-third:]) - statistics.median(sizes[third:-third])


def bytes_a_job(readings):
    """Return the median growth for each Job over the second half, by when the cache of sent events is full."""
    pairs = itertools.combinations(readings[len(readings) // 2 :], 2)
    return statistics.median((b.objects - a.objects) / (b.jobs - a.jobs) for a, b in pairs if b.jobs > a.jobs)


def is_flat(readings):
    return growth(readings) <= MOST_GROWTH_MIB and bytes_a_job(readings) <= MOST_BYTES_A_JOB


async def soak(world, seconds, say):
    manager = await world.leader()
    await patiently(world.installation.api_services_are_available)
    began, readings, answered = time.monotonic(), [], 0
    for number in range(1, READINGS + 1):
        sizes = []
        while not sizes or time.monotonic() < began + seconds * number / READINGS:
            await pace(world, manager)
            answered += await ask_questions(world)
            await asyncio.sleep(min(QUERY_SECONDS, seconds / READINGS))
            assert manager.starts == 1 and manager.running, f"the manager did not live through it:\n{manager.exits}"
            sizes.append(await bytes_in_objects(manager))
        readings.append(now := MemorySample(len(world.stream.completed), memory_mib(manager.pid, "VmRSS"), min(sizes)))
        say(f"{now.resident_mib:.1f} MiB, {now.objects:,} bytes in objects, after {now.jobs} Jobs, {answered} answers")
    await world.come_to_rest()
    assert answered and world.stream.preempted, "the load was too light to show anything"
    say(f"resident memory grew by {growth(readings):.2f} MiB, and objects by {bytes_a_job(readings):.0f} bytes a Job")
    assert is_flat(readings)


async def pace(world, manager):
    """On a busy machine the stream can outrun the lazy lane, and up to 10,000 unsent events would pass for a leak."""
    if Series(await world.scrape(manager)).value("workqueue_depth", name="events") > MOST_UNSENT_EVENTS:
        world.stream.flowing.clear()
    else:
        world.stream.flowing.set()


async def bytes_in_objects(manager):
    offset = manager.log_path.stat().st_size
    os.kill(manager.pid, signal.SIGUSR1)
    found = await patiently(lambda: re.search(r"bytes in allocated blocks += +([\d,]+)\n", manager.log(offset)))
    return int(found[1].replace(",", ""))


async def ask_questions(world):
    """Query the visibility API, and return how many queries were answered. A Workload may be gone by then."""
    team, answered = world.chance.choice(TEAMS), 0
    local = f"namespaces/{team}/localqueues/main"
    paths = [f"clusterqueues/{team}/pendingworkloads", f"{local}/quota", f"{local}/usage", f"{local}/forecast"]
    for workload in (await world.client.list(resources.WORKLOADS, team))[-1:]:
        paths.append(f"namespaces/{team}/workloads/{workload['metadata']['name']}/explanation")
    for path in paths:
        with contextlib.suppress(KubeError):
            await world.client.request("GET", f"{_VISIBILITY}/{path}")
            answered += 1
    return answered

"""One long-lived manager under the stream, scrapes and queries, and its memory over time."""

import asyncio
import contextlib
import statistics
import time

from benchmarks.meters import memory_mib
from kueue.api import resources
from kueue.kube.errors import KubeError
from tests.chaos.stream import TEAMS
from tests.chaos.world import patiently

READINGS = 30
QUERY_SECONDS = 5
MOST_GROWTH_MIB = 1.5
_VISIBILITY = f"/apis/{resources.VISIBILITY_GROUP}/v1beta2"


def growth(readings):
    """From the middle third to the last. The first is for warming up."""
    third = len(readings) // 3
    return statistics.median(readings[-third:]) - statistics.median(readings[third:-third])


async def soak(world, seconds, say):
    manager = await world.leader()
    await patiently(world.installation.api_services_are_available)
    world.stream.flowing.set()
    began, readings, answered = time.monotonic(), [], 0
    for number in range(1, READINGS + 1):
        while time.monotonic() < began + seconds * number / READINGS:
            await world.scrape(manager)
            answered += await ask_questions(world)
            await asyncio.sleep(min(QUERY_SECONDS, seconds / READINGS))
        assert manager.starts == 1 and manager.running, f"the manager did not live through it:\n{manager.exits}"
        readings.append(memory_mib(manager.pid, "VmRSS"))
        say(f"{readings[-1]:.1f} MiB after {len(world.stream.completed)} Jobs and {answered} answers")
    await world.come_to_rest()
    assert answered and world.auditor.evictions, "the load was too light to show anything"
    say(f"memory grew by {growth(readings):.2f} MiB from the middle third to the last")
    assert growth(readings) <= MOST_GROWTH_MIB


async def ask_questions(world):
    """Returns how many were answered. A Workload may be gone by the time that it is asked about."""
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

"""These tests are a short form of `make chaos`: each fault once, and an outage of a few seconds."""

import random
import signal
from collections import Counter
from functools import partial

import pytest

from kueue.api.resources import CLUSTER_QUEUES, WORKLOADS
from kueue.kube.client.rest import Client
from kueue.objects import key_of
from kueue.objects.builtin import JOBS
from kueue.objects.conditions import is_true
from tests.chaos.faults import WEIGHTS, delete_definition, inject, schedule, without_definition
from tests.chaos.outage import outage
from tests.chaos.soak import MemorySample, is_flat
from tests.chaos.stream import STANDING
from tests.chaos.world import new_world, patiently, short_lease
from tests.support import builders
from tests.support.live.observing import Series


async def silence(proxy, watch):
    """Silence only the open watch. An idle connection that carried an earlier one would delay a list for a minute."""
    before = proxy.count(watch)
    proxy.drop_connections(watch)
    await patiently(lambda: proxy.count(watch) > before and proxy.swallow(watch))


async def take_over_with_silent_watches(world):
    """A standby whose watches were silent must have caught up by the time that it leads."""
    await world.standing()
    _, standby = await world.pair()
    await silence(standby.proxy, "/workloads?watch")
    await silence(standby.proxy, "/clusterqueues?watch")
    workloads = await world.client.list(WORKLOADS, STANDING)
    waiting, running, _ = sorted(workloads, key=lambda each: is_true(each, "Admitted"))

    async def set_active(active):
        for each in (waiting, running):
            await patiently(partial(world.client.merge_patch, WORKLOADS, key_of(each), {"spec": {"active": active}}))

    async def leaders_scrape():
        series = Series(await world.scrape(await world.leader()))
        return series.value("leader_election_master_status") and series

    await set_active(False)
    await world.create(builders.cluster_queue("unheard-of", {"default": {"cpu": 1}}))
    await world.come_to_rest()
    await world.hand_over(signal.SIGTERM)
    series = await patiently(leaders_scrape)
    assert series.value("kueue_reserving_active_workloads", cluster_queue=STANDING) == 1
    assert series.having(cluster_queue="unheard-of")
    standby.proxy.drop_connections("?watch")
    await set_active(True)
    await world.client.delete(CLUSTER_QUEUES, "unheard-of")


async def lose_the_kind_workload(world):
    """Nothing tells a job that the CRD is back, and no change of leader comes to its help."""

    async def was_refused():
        series = Series(await world.scrape(await world.leader()))
        return series.having("kueue_py_api_requests_total", verb="create", resource="workloads", code="404")

    async def all_have_workloads():
        return len(await world.client.list(WORKLOADS, STANDING)) == 3

    async with without_definition(world, WORKLOADS):
        await patiently(was_refused)
    await patiently(all_have_workloads)


async def run_for_a_moment_unadmitted(world):
    """The webhooks would refuse this to all but the manager, so it is done under the manager's account."""
    *_, key = await world.standing()
    async with await Client.connect(str(world.replicas[0].kubeconfig)) as client:
        started = await client.merge_patch(JOBS, key, {"spec": {"suspend": False}})
        await client.merge_patch(JOBS, key, {"spec": {"suspend": True}})
    problem = f"was let run at version {started['metadata']['resourceVersion']} with no admission"
    assert await world.history() == [("pods", f"Job {key}", problem)]


@pytest.mark.timeout(900)
async def test_every_fault_bites_and_no_invariant_breaks(tmp_path):
    async with new_world(tmp_path, short_lease(3), interval=0.5, longest_job=2) as world:
        await take_over_with_silent_watches(world)
        await lose_the_kind_workload(world)
        world.longest_silence, world.dead_node_seconds = 2, 6
        world.stream.flowing.set()
        for fault in schedule(len(WEIGHTS), random.Random(1)):
            if fault is not delete_definition:  # The hardest of them has just been deleted.
                print(f"{fault.__name__}: {await inject(world, fault)}")
        await world.preempts_again()
        await outage(world, seconds=2)
        await world.come_to_rest()
        assert world.stream.completed
        await run_for_a_moment_unadmitted(world)


def test_a_schedule_follows_its_seed_and_the_weights():
    assert schedule(200, random.Random(1)) == schedule(200, random.Random(1)) != schedule(200, random.Random(2))
    assert Counter(schedule(200, random.Random(1))) == WEIGHTS


@pytest.mark.parametrize(
    ("resident_mib", "objects", "flat"),
    [
        (lambda minute: 60 + min(minute, 8), lambda minute: 10_000 * min(minute, 12), True),
        (lambda minute: 90 if minute == 29 else 70, lambda minute: 10**6 * (minute == 29), True),
        (lambda minute: 70 + 0.2 * minute, lambda _: 0, False),
        (lambda _: 70, lambda minute: 100 * 120 * minute + 5000 * (minute % 3), False),
    ],
    ids=["warming up", "one peak", "a leak of buffers", "a leak of 100 bytes a Job"],
)
def test_only_lasting_growth_fails_a_soak(resident_mib, objects, flat):
    assert is_flat([MemorySample(120 * minute, resident_mib(minute), objects(minute)) for minute in range(30)]) == flat

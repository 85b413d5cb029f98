"""`make chaos` in short: each fault once, and an outage of a few seconds."""

import random
import signal
from collections import Counter
from functools import partial

import pytest

from kueue.api.resources import CLUSTER_QUEUES, WORKLOADS
from kueue.objects import key_of
from kueue.objects.conditions import is_true
from tests.chaos.faults import WEIGHTS, inject, schedule, without_definition
from tests.chaos.outage import outage
from tests.chaos.soak import MOST_GROWTH_MIB, growth
from tests.chaos.stream import STANDING
from tests.chaos.world import new_world, patiently, short_lease
from tests.support import builders
from tests.support.observing import Series


async def take_over_with_silent_watches(world):
    """What the standby never heard of, it knows by the time that it leads."""
    await world.come_to_rest()
    _, standby = await world.pair()
    assert standby.proxy.swallow("/workloads?watch") and standby.proxy.swallow("/clusterqueues?watch")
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


@pytest.mark.timeout(900)
async def test_every_fault_bites_and_no_invariant_breaks(tmp_path):
    async with new_world(tmp_path, short_lease(3), interval=0.5, longest_job=2) as world:
        await take_over_with_silent_watches(world)
        await lose_the_kind_workload(world)
        world.longest_silence = 2
        world.stream.flowing.set()
        for fault in schedule(len(WEIGHTS), random.Random(1)):
            print(f"{fault.__name__}: {await inject(world, fault)}")
        await outage(world, seconds=2)
        await world.come_to_rest()
        assert world.stream.completed


def test_a_schedule_follows_its_seed_and_the_weights():
    assert schedule(200, random.Random(1)) == schedule(200, random.Random(1)) != schedule(200, random.Random(2))
    assert Counter(schedule(200, random.Random(1))) == WEIGHTS


@pytest.mark.parametrize(
    ("readings", "grows"),
    [
        ([60 + min(minute, 8) for minute in range(30)], False),
        ([70] * 25 + [90] + [70] * 4, False),
        ([70 + 0.2 * minute for minute in range(30)], True),
    ],
    ids=["warming up", "one peak", "a leak"],
)
def test_only_lasting_growth_fails_a_soak(readings, grows):
    assert (growth(readings) > MOST_GROWTH_MIB) == grows

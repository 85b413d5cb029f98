"""A large tree's turn pauses between heads, and facts may come before it goes on."""

import math
import random
from dataclasses import replace
from functools import partial

import pytest

from kueue.scheduler import passes
from kueue.scheduler.decisions import Admit
from kueue.scheduler.engine import Engine
from kueue.scheduler.facts import Protection
from kueue.scheduler.quota import Sketch
from tests.scheduler import chance
from tests.scheduler.world import World, cluster_queue, pod_set, with_groups


@pytest.fixture(autouse=True)
def every_tree_is_large(monkeypatch):
    monkeypatch.setattr(passes, "LARGE_TREE", 1)


def one_pass(world, overdue=True):
    world.plan = world.engine.decide(world.now, is_overdue=lambda: overdue)
    for decision in world.plan.decisions:
        if isinstance(decision, Admit):
            queue, usage = world.engine.forest.queues[decision.cluster_queue], world.engine.workload(decision.key).usage
            assert all(Sketch().available(queue.accounts[pair]) >= 0 for pair in usage)
        world.observe(decision)


def come_to_rest(world, take_pass):
    for number in range(20_000):
        if world.engine.has_work or (world.plan.wake_at or math.inf) <= world.now:
            take_pass(world)
        elif world.evicted:
            world.release(min(world.evicted))
        else:
            return number
    raise AssertionError("the engine never came to rest")


def test_pauses_alone_change_no_decision():
    taken = {False: 0, True: 0}
    for seed in range(25):
        case, outcomes = chance.case(seed), []
        for overdue in taken:
            world = case.install(World(Engine(case.options)))
            outcomes.append([])
            for step in case.steps:
                chance.apply(step, world)
                taken[overdue] += come_to_rest(world, partial(one_pass, overdue=overdue))
                outcomes[-1].append((list(world.running.items()), world.take_preempted()))
        assert outcomes[0] == outcomes[1], seed
    assert taken[True] > 2 * taken[False]


def test_facts_that_come_during_a_pause_overdraw_no_quota_and_leave_nobody_untried():
    for seed in range(60):
        rng, case = random.Random(seed), chance.case(seed, length=30)
        if seed % 4 == 0:
            case.queues = [replace(queue, protection=Protection(0.005, 0.005)) for queue in case.queues]
        world = case.install(World(Engine(case.options)))
        for step in case.steps:
            chance.apply(step, world)
            for _ in range(rng.randrange(6)):
                one_pass(world)
                if world.evicted and rng.random() < 0.5:
                    world.release(min(world.evicted))
        come_to_rest(world, one_pass)
        for name in world.submitted.keys() - world.running.keys():
            queue = world.engine.locals[world.submitted[name].local_queue].queue
            has_choice = any(len(group.flavors) > 1 for group in queue.spec.resource_groups)
            assert has_choice or queue.spec.strict_fifo or world.why(name).kind != "AwaitingTurn", (seed, name)


def paused_before_a_preemption():
    world = World()
    spec = with_groups({"quota": 2, "preemption": {"withinClusterQueue": "LowerPriority"}})
    world.add_queue(cluster_queue("a", spec))
    for name in ("older", "newer"):
        world.submit(name, "a", (pod_set({"cpu": 1}),))
        world.schedule()
    world.submit("urgent", "a", (pod_set({"cpu": 1}),), priority=1)
    one_pass(world)
    assert world.plan.more
    assert not world.preempted
    return world


def test_room_that_comes_during_a_pause_spares_the_victim():
    world = paused_before_a_preemption()
    world.finish("older")
    come_to_rest(world, one_pass)
    assert (set(world.running), world.preempted) == ({"newer", "urgent"}, [])


def test_a_head_that_leaves_during_a_pause_preempts_nobody():
    world = paused_before_a_preemption()
    world.finish("urgent")
    come_to_rest(world, one_pass)
    assert (set(world.running), world.preempted) == ({"older", "newer"}, [])


def test_a_copy_starts_a_paused_turn_again():
    world = paused_before_a_preemption()
    world.engine = world.engine.copy()
    world.settle()
    assert set(world.running) == {"older", "urgent"}

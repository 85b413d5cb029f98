"""A large tree's turn pauses between heads, and facts may come before it goes on."""

import math
import random
from dataclasses import replace
from functools import partial

import pytest

from kueue.scheduler import Engine, passes
from kueue.scheduler.cache.quota import UsageOverlay
from kueue.scheduler.model.decisions import Admit
from kueue.scheduler.model.inputs import Drain, Protection, SchedulerOptions
from kueue.scheduler.model.reasons import AwaitingTurn, Outranked
from kueue.scheduler.preemption.candidates import running_in_victim_order
from tests.scheduler.support import chance
from tests.scheduler.support.timed import queue_of
from tests.scheduler.support.world import World, cluster_queue, pod_set, with_groups

ALARM_SECONDS = 5  # A requeue that was put off is due within this time.


@pytest.fixture(autouse=True)
def every_tree_is_large(monkeypatch):
    monkeypatch.setattr(passes, "LARGE_TREE", 1)


def one_pass(world, overdue=True):
    world.plan = world.engine.decide(world.now, is_overdue=lambda: overdue)
    for decision in world.plan.decisions:
        if isinstance(decision, Admit):
            queue, usage = (
                world.engine.forest.queues[decision.cluster_queue],
                world.engine.workloads.get(decision.key).usage,
            )
            assert all(UsageOverlay().available(queue.accounts[pair]) >= 0 for pair in usage)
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


def untried_at_rest(world):
    """Let every alarm ring, and return the Workloads that could start and still wait."""
    come_to_rest(world, one_pass)
    while world.plan.wake_at is not None and world.plan.wake_at < world.now + ALARM_SECONDS:
        world.now = world.plan.wake_at
        come_to_rest(world, one_pass)
    waiting = sorted(world.submitted.keys() - world.running.keys())
    queues = {name: world.engine.locals[world.submitted[name].local_queue].queue for name in waiting}
    # A head that is outranked by another queue's keeps its place, so the Workloads behind it rightly wait.
    held_up = {queues[name].name for name in waiting if isinstance(world.why(name), Outranked)}

    def tries_every_workload(queue):
        has_choice = any(len(group.flavors) > 1 for group in queue.spec.resource_groups)
        return not (has_choice or queue.spec.strict_fifo or queue.name in held_up)

    return [name for name in waiting if tries_every_workload(queues[name]) and world.why(name) == AwaitingTurn()]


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
        assert untried_at_rest(world) == [], seed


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


def test_pods_that_become_ready_during_any_pause_let_the_next_one_start():
    for passes_before in range(1, 6):
        world = World(Engine(SchedulerOptions(block_admission=True)))
        world.add_queue(cluster_queue("a", with_groups({"quota": 2})))
        world.submit("first", "a", (pod_set({"cpu": 1}),))
        world.schedule()
        world.submit("second", "a", (pod_set({"cpu": 1}),))
        for _ in range(passes_before):
            one_pass(world)
        world.refresh_workload("first", pods_ready=True)
        come_to_rest(world, one_pass)
        assert set(world.running) == {"first", "second"}, passes_before


def under_a_stream(world, tell, seconds=3):
    """A fact comes before every pass."""
    for number in range(10 * seconds):
        world.now += 0.1
        tell(number)
        one_pass(world)


def test_a_tree_that_is_edited_during_every_pause_still_admits_the_ready_and_the_parked():
    world = World()

    def set_quota(name, quota):
        world.add_queue(cluster_queue(name, with_groups({"quota": quota, "cohortName": name})))

    set_quota("edited", 0)
    world.submit("parked", "edited", (pod_set({"cpu": 2}),))
    world.schedule()
    world.submit("ready", "edited", (pod_set({"cpu": 1}),))
    set_quota("busy", 1000)
    for number in range(50):
        world.submit(f"busy-{number}", "busy", (pod_set({"cpu": 1}),))
    under_a_stream(world, lambda number: set_quota("edited", 100 + number), seconds=5)
    assert {"ready", "parked", "busy-0"} <= world.running.keys()


def test_a_stream_of_workloads_costs_a_plain_tree_no_pause():
    world = World()
    world.add_queue(cluster_queue("a", with_groups({"quota": 1000})))
    for number in range(30):
        world.now += 0.1
        world.submit(f"w{number}", "a", (pod_set({"cpu": 1}),))
        one_pass(world)
        assert world.plan.successful_cycles <= 1
    assert len(world.running) == 15


def test_a_tree_that_gets_a_workload_during_every_pause_still_fills_its_gaps():
    world = World()
    world.add_queue(queue_of("a", {"quota": 3, "backfill": True}))

    def submit(name, size, limit):
        world.submit(name, "a", (pod_set({"cpu": size}),))
        world.engine.set_workload(replace(world.submitted[name], time_limit=limit))

    submit("long", 2, 1000)
    world.schedule()
    submit("wide", 3, 1000)
    submit("short", 1, 10)
    under_a_stream(world, lambda number: submit(f"late-{number}", 3, 1000))
    assert set(world.running) == {"long", "short"}


def disturb(world, case, rng):
    engine, queue, running = world.engine, rng.choice(case.queues), sorted(world.running)
    waiting = sorted(world.submitted.keys() - world.running.keys())
    match rng.randrange(12):
        case 0:
            engine.remove_cluster_queue(queue.name)
        case 1:
            engine.remove_flavor(rng.choice(chance.FLAVORS))
        case 2:
            engine.remove_cohort(rng.choice(case.cohorts).name)
        case 3:
            engine.remove_local_queue(f"ns/{queue.name}")
        case 4:
            world.add_queue(replace(queue, resource_groups=rng.choice(case.queues).resource_groups))
        case 5:
            world.add_queue(replace(queue, drain=Drain(world.now + rng.choice((0, 0.5, 5)), True)))
        case 6 if running:
            world.release(rng.choice(running))
        case 7 if waiting:
            name = rng.choice(waiting)
            world.submitted[name] = replace(world.submitted[name], priority=rng.randrange(100))
            engine.set_workload(world.submitted[name])
        case 8 if running:
            world.refresh_workload(rng.choice(running), reserved_at=world.now)
        case 9:
            world.engine = engine.copy()
        case _:
            restore(world, case)


def restore(world, case):
    for cohort in case.cohorts:
        world.engine.set_cohort(cohort)
    for queue in case.queues:
        world.add_queue(queue)


def test_any_fact_during_a_pause_overdraws_no_quota_and_spoils_no_list_of_victims():
    for seed in range(60):
        rng, case = random.Random(seed), chance.case(seed, length=30)
        case.queues = [replace(queue, backfill=queue.strict_fifo and rng.random() < 0.5) for queue in case.queues]
        world = case.install(World(Engine(case.options)))
        for step in case.steps:
            chance.apply(step, world)
            for _ in range(rng.randrange(10)):
                world.now += 0.05
                one_pass(world)
                if rng.random() < 0.15:
                    disturb(world, case, rng)
            for queue in world.engine.forest.queues.values():
                kept, queue.users = queue.users, {}
                assert kept == {pairs: running_in_victim_order(queue, pairs) for pairs in kept}, seed
                queue.users = kept
        restore(world, case)
        assert untried_at_rest(world) == [], seed

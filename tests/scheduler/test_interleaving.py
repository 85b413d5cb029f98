"""These tests change the engine's inputs between bounded passes, before it has come to rest, as a busy cluster does."""

import math
import random
from dataclasses import replace

from kueue.scheduler import Admit, Drain, Engine, SchedulerOptions
from kueue.scheduler.model.inputs import Protection
from kueue.scheduler.model.reasons import AwaitingTurn, Outranked
from kueue.scheduler.preemption.victim_order import running_in_victim_order
from tests.scheduler.support import chance
from tests.scheduler.support.timed import queue_of, with_backfill
from tests.scheduler.support.world import World, cluster_queue, pod_set, with_groups

DEADLINE_SECONDS = 5  # A requeue that was put off is due within this time.


def one_pass(world, max_cycles=1):
    """Run a pass, and check that it overdraws no quota."""
    engine = world.engine
    world.result = engine.decide(world.now, max_cycles)
    for decision in world.result.decisions:
        if isinstance(decision, Admit):
            usage = engine.workloads.running[decision.key].usage
            assert all(engine.queues.account(decision.cluster_queue, each).available >= 0 for each in usage)
        world.observe(decision)


def come_to_rest(world, max_cycles=1):
    """Run passes and release victims until there is nothing to do. Return the number of steps that it took."""
    for number in range(20_000):
        if world.engine.has_work or (world.result.wake_at or math.inf) <= world.now:
            one_pass(world, max_cycles)
        elif world.evicted:
            world.release(min(world.evicted))
        else:
            return number
    raise AssertionError("the engine never came to rest")


def untried_at_rest(world):
    """Let every near deadline come, and return the Workloads that could start and still wait."""
    come_to_rest(world)
    while world.result.wake_at is not None and world.result.wake_at < world.now + DEADLINE_SECONDS:
        world.now = world.result.wake_at
        come_to_rest(world)
    waiting = sorted(world.submitted.keys() - world.running.keys())
    queues = {name: world.engine.queues.fed_by(world.submitted[name].local_queue) for name in waiting}
    # A head that is outranked by another queue's keeps its place, so the Workloads behind it rightly wait.
    held_up = {queues[name].name for name in waiting if isinstance(world.why(name), Outranked)}

    def tries_every_workload(queue):
        has_choice = any(len(group.flavors) > 1 for group in queue.resource_groups)
        return not (has_choice or queue.strict_fifo or queue.name in held_up)

    return [name for name in waiting if tries_every_workload(queues[name]) and world.why(name) == AwaitingTurn()]


def test_the_bound_on_cycles_changes_no_decision():
    steps_taken = {None: 0, 1: 0}
    for seed in range(25):
        case, outcomes = chance.case(seed), []
        for max_cycles in steps_taken:
            world = case.install(World(Engine(case.options)))
            outcomes.append([])
            for step in case.steps:
                chance.apply(step, world)
                steps_taken[max_cycles] += come_to_rest(world, max_cycles)
                outcomes[-1].append((list(world.running.items()), world.take_preempted()))
        assert outcomes[0] == outcomes[1], seed
    assert steps_taken[1] > 2 * steps_taken[None]


def test_workloads_that_change_between_cycles_overdraw_no_quota_and_leave_nobody_untried():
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


def about_to_preempt():
    world = World()
    spec = with_groups({"quota": 2, "preemption": {"withinClusterQueue": "LowerPriority"}})
    world.add_queue(cluster_queue("a", spec))
    for name in ("older", "newer"):
        world.submit(name, "a", (pod_set({"cpu": 1}),))
        world.schedule()
    world.submit("urgent", "a", (pod_set({"cpu": 1}),), priority=1)
    one_pass(world, max_cycles=0)
    assert world.result.more
    assert not world.preempted
    return world


def test_room_that_comes_before_the_next_cycle_spares_the_victim():
    world = about_to_preempt()
    world.finish("older")
    come_to_rest(world)
    assert (set(world.running), world.preempted) == ({"newer", "urgent"}, [])


def test_a_head_that_leaves_before_its_cycle_preempts_nobody():
    world = about_to_preempt()
    world.finish("urgent")
    come_to_rest(world)
    assert (set(world.running), world.preempted) == ({"older", "newer"}, [])


def test_a_copy_goes_on_where_a_bounded_pass_stopped():
    world = about_to_preempt()
    world.engine = world.engine.copy()
    world.settle()
    assert set(world.running) == {"older", "urgent"}


def test_pods_that_become_ready_after_any_pass_let_the_next_workload_start():
    for passes_before in range(1, 6):
        world = World(Engine(SchedulerOptions(block_admission=True)))
        world.add_queue(cluster_queue("a", with_groups({"quota": 2})))
        world.submit("first", "a", (pod_set({"cpu": 1}),))
        world.schedule()
        world.submit("second", "a", (pod_set({"cpu": 1}),))
        for _ in range(passes_before):
            one_pass(world)
        world.update_running("first", pods_ready=True)
        come_to_rest(world)
        assert set(world.running) == {"first", "second"}, passes_before


def change_before_every_pass(world, change, seconds=3, max_cycles=1):
    for number in range(10 * seconds):
        world.now += 0.1
        change(number)
        one_pass(world, max_cycles)


def test_a_root_cohort_that_is_edited_before_every_pass_still_admits_its_active_and_inadmissible_workloads():
    world = World()

    def set_quota(name, quota):
        world.add_queue(cluster_queue(name, with_groups({"quota": quota, "cohortName": name})))

    set_quota("edited", 0)
    world.submit("inadmissible", "edited", (pod_set({"cpu": 2}),))
    world.schedule()
    world.submit("active", "edited", (pod_set({"cpu": 1}),))
    set_quota("busy", 1000)
    for number in range(50):
        world.submit(f"busy-{number}", "busy", (pod_set({"cpu": 1}),))
    change_before_every_pass(world, lambda number: set_quota("edited", 100 + number), seconds=5)
    assert {"active", "inadmissible", "busy-0"} <= world.running.keys()


def test_a_root_cohort_that_gets_a_workload_before_every_pass_still_backfills():
    world = World()
    world.add_queue(queue_of("a", {"quota": 3, "backfill": True}))

    def submit(name, size, limit):
        world.submit(name, "a", (pod_set({"cpu": size}),))
        world.engine.set_workload(replace(world.submitted[name], time_limit=limit))

    submit("long", 2, 1000)
    world.schedule()
    submit("wide", 3, 1000)
    submit("short", 1, 10)
    change_before_every_pass(world, lambda number: submit(f"late-{number}", 3, 1000))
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
            world.update_running(rng.choice(running), reserved_at=world.now)
        case 9:
            world.engine = engine.copy()
        case _:
            restore(world, case)


def restore(world, case):
    for cohort in case.cohorts:
        world.engine.set_cohort(cohort)
    for queue in case.queues:
        world.add_queue(queue)


def test_any_change_between_cycles_overdraws_no_quota_and_keeps_the_victims_in_order():
    for seed in range(60):
        rng, case = random.Random(seed), chance.case(seed, length=30)
        case.queues = [with_backfill(queue, queue.strict_fifo and rng.random() < 0.5) for queue in case.queues]
        world = case.install(World(Engine(case.options)))
        for step in case.steps:
            chance.apply(step, world)
            for _ in range(rng.randrange(10)):
                world.now += 0.05
                one_pass(world)
                if rng.random() < 0.15:
                    disturb(world, case, rng)
            for queue in world.engine._cache.hierarchy.queues.values():
                kept, queue.victim_orders = queue.victim_orders, {}
                assert kept == {resources: running_in_victim_order(queue, resources) for resources in kept}, seed
                queue.victim_orders = kept
        restore(world, case)
        assert untried_at_rest(world) == [], seed

"""An engine that owes no reasons leaves out the turns of doomed heads, and must decide all the same."""

import random
from dataclasses import replace

from kueue.scheduler.engine import Engine
from kueue.scheduler.facts import Policy, Protection
from tests.scheduler import chance
from tests.scheduler.world import World


def crowded(seed):
    """Two in three are flat classic cohorts, which the sieve knows most about."""
    rng, case = random.Random(seed), chance.case(seed, length=36)
    if seed % 3:
        case.options = replace(case.options, fair_sharing=())
        case.queues = [replace(queue, cohort="root", strict_fifo=rng.random() < 0.1) for queue in case.queues]
    if seed % 3 == 1:
        rules = [replace(queue.preemption, reclaim=Policy.ANY, while_borrowing=False) for queue in case.queues]
        case.queues = [replace(queue, preemption=each) for queue, each in zip(case.queues, rules, strict=True)]
    if seed % 5 == 0:
        case.queues = [replace(queue, protection=Protection(2, 3)) for queue in case.queues]
    return case


def outcomes(case, owes_reasons):
    world = case.install(World(Engine(case.options)))
    for queue in () if owes_reasons else world.engine.forest.queues.values():
        queue.line.waive_reasons()
    decided, cycles = [], 0
    for number, step in enumerate(case.steps):
        world.now = 2000 + number
        chance.apply(step, world)
        while world.engine.has_work or (world.plan.wake_at or world.now + 1) <= world.now:
            world.plan = world.engine.decide(world.now)
            cycles += world.plan.inadmissible_cycles
            for decision in world.plan.decisions:
                world.observe(decision)
            for name in sorted(world.evicted):
                world.release(name)
        decided.append((list(world.running.items()), world.take_preempted()))
    return decided, cycles


def test_it_decides_the_same_in_fewer_cycles():
    full = sifted = 0
    for seed in range(45):
        (expected, cycles), (got, fewer) = (outcomes(crowded(seed), owes) for owes in (True, False))
        assert got == expected, seed
        full, sifted = full + cycles, sifted + fewer
    assert sifted < 0.8 * full

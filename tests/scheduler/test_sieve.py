"""An engine that owes no reasons leaves out the turns of doomed heads, and must decide all the same."""

import random
from dataclasses import replace

import pytest

from kueue.answers.playback import Playback, Preempted
from kueue.scheduler.engine import Engine
from kueue.scheduler.facts import Policy, Preemption, Protection
from tests.scheduler import chance
from tests.scheduler.world import World
from tests.support.engines import engine_of, queue, waiting


def crowded(seed):
    """Two in three are flat classic cohorts, which the sieve knows most about."""
    rng, case = random.Random(seed), chance.case(seed, length=36)
    if seed % 3:
        case.options = replace(case.options, fair_sharing=())
        case.queues = [replace(each, cohort="root", strict_fifo=rng.random() < 0.1) for each in case.queues]
    if seed % 3 == 1:
        rules = [replace(each.preemption, reclaim=Policy.ANY, while_borrowing=False) for each in case.queues]
        case.queues = [replace(spec, preemption=each) for spec, each in zip(case.queues, rules, strict=True)]
    if seed % 5 == 0:
        case.queues = [replace(each, protection=Protection(2, 3)) for each in case.queues]
    return case


def outcomes(case, owes_reasons):
    world = case.install(World(Engine(case.options)))
    for each in () if owes_reasons else world.engine.forest.queues.values():
        each.line.waive_reasons()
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


def overload(seed, owes_reasons, **options):
    """One flavor and many arrivals, so that whole lines are parked by their noted needs, and new lanes join them."""
    rng, rules = random.Random(seed), Preemption(Policy.LOWER_PRIORITY, Policy.ANY)
    engine = engine_of(*(queue(name, 8, "all", preemption=rules) for name in "abcd"), **options)
    jobs = [
        waiting(f"{rng.choice('abcd')}/{number}", rng.choice((1, 2, 4, 8)), number * 2, rng.randrange(3))
        for number in range(250)
    ]
    lasts = {job.key: rng.randrange(1, 40) for job in jobs}
    playback = Playback(engine, 0, lambda job: lasts[job.key], stop_delay=seed % 2 * 3)
    for each in engine.forest.queues.values():
        each.line.owes_reasons = owes_reasons
    return [(event.at, type(event), event.workload.key) for event in playback.play(jobs)]


@pytest.mark.parametrize("options", [{}, {"block_admission": True}])
@pytest.mark.parametrize("seed", range(4))
def test_an_overloaded_cohort_has_the_same_history(seed, options):
    expected = overload(seed, owes_reasons=True, **options)
    assert sum(kind is Preempted for _, kind, _ in expected) > 50
    assert overload(seed, owes_reasons=False, **options) == expected

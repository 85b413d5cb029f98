"""These tests run MultiKueue's rules in seeded random orders, with faults, against simulated clusters."""

import random

import pytest

from tests.support.dispatch_world import World

SEEDS = range(30)


def shaken(seed, careless=None):
    world = World(chance := random.Random(seed), careless)
    for _ in range(1500):
        (world.fault if chance.random() < 0.025 else world.work)(chance.choice(world.workers))
        world.check()
    return world


def test_a_job_is_only_on_the_worker_that_its_workload_names_and_ends_once_the_faults_do():
    starts = 0
    for seed in SEEDS:
        world = shaken(seed)
        starts += world.starts
        for worker in world.workers:
            world.mend(worker)
        for _ in range(20_000):
            world.work(worker := world.chance.choice(world.workers))
            world.run(worker, may_finish=True)
            world.check()
            if world.workload and world.workload.finished and not any(worker.server for worker in world.workers):
                break
        assert world.workload.holds_for("Finished") == "Succeeded", seed
        assert world.home["Job"]["status"]["succeeded"] == 1, seed
        assert not any(worker.server for worker in world.workers), seed
    assert starts > len(SEEDS) / 2, "too few jobs moved for this to show anything"


@pytest.mark.parametrize("safeguard", ["reading", "doubt"])
def test_the_interleavings_are_harsh_enough_to_need_each_safeguard(safeguard):
    with pytest.raises(AssertionError, match="the job is on"):
        [shaken(seed, careless=safeguard) for seed in SEEDS]

"""These tests check the events of the simulator's virtual clock."""

import math
import random

import pytest

from kueue.analysis.simulator import Finished, Simulator, Started
from kueue.scheduler.model.inputs import AdmissionFairSharingOptions, FairSharingStrategy, Preemption, PreemptionPolicy
from tests.support.engines import CPU, engine_of, queue, waiting

PREEMPTS = Preemption(PreemptionPolicy.LOWER_PRIORITY, PreemptionPolicy.ANY)


def story(events):
    return [(event.at, type(event).__name__, event.workload.key) for event in events]


def test_a_job_starts_when_the_one_before_it_ends():
    simulator = Simulator(engine_of(queue("a", 1)), 0, lambda _: 10)
    assert story(simulator.play([waiting("a/1"), waiting("a/2", at=3)])) == [
        (0, "Started", "a/1"),
        (10, "Finished", "a/1"),
        (10, "Started", "a/2"),
        (20, "Finished", "a/2"),
    ]


def test_a_victim_stops_after_the_delay_and_runs_again_from_the_beginning():
    simulator = Simulator(engine_of(queue("a", 1, preemption=PREEMPTS)), 0, lambda _: 10, stop_delay=2)
    assert story(simulator.play([waiting("a/low"), waiting("a/high", at=9, priority=1)])) == [
        (0, "Started", "a/low"),
        (9, "Preempted", "a/low"),
        (11, "Started", "a/high"),
        (21, "Finished", "a/high"),
        (21, "Started", "a/low"),
        (31, "Finished", "a/low"),
    ]


def test_it_ends_when_only_endless_jobs_run():
    simulator = Simulator(engine_of(queue("a", 1)), 0, lambda _: math.inf)
    assert story(simulator.play([waiting("a/1"), waiting("a/2")])) == [(0, "Started", "a/1")]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fair_sharing": tuple(FairSharingStrategy)},
        {"block_admission": True},
        {"admission_fair_sharing": AdmissionFairSharingOptions(100, 7)},
    ],
)
def test_every_job_finishes_once_and_the_quota_is_never_exceeded(options):
    chance = random.Random(1)
    engine = engine_of(*(queue(name, 4, "all", preemption=PREEMPTS, usage_based=True) for name in "abc"), **options)
    jobs = [
        waiting(f"{chance.choice('abc')}/{n}", chance.randint(1, 4), n * 3, chance.randrange(3)) for n in range(200)
    ]
    finished, used = [], 0
    for event in Simulator(engine, 0, lambda _: chance.randrange(40)).play(jobs):
        used += event.workload.usage[CPU] * (1 if isinstance(event, Started) else -1)
        assert 0 <= used <= 12_000
        if isinstance(event, Finished):
            finished.append(event.workload.key)
    assert sorted(finished) == sorted(job.key for job in jobs)

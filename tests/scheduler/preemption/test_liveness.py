"""These tests check what holds while other jobs arrive without end, in random clusters that use every policy.

docs/scheduling.md states these guarantees under "What is guaranteed".
"""

import random
from dataclasses import replace

import pytest

from kueue.scheduler import Engine
from kueue.scheduler.model.inputs import PodSet, PreemptionPolicy, Quota
from tests.scheduler.plugins.test_policies_together import with_policies
from tests.scheduler.support import chance
from tests.scheduler.support.busy import Busy
from tests.scheduler.support.world import short

SEEDS = range(25)
LONGEST_PROTECTION = 25  # Of those that `with_policies` gives.
LONGEST_STOP = 12
START_BOUND = LONGEST_PROTECTION + 3 * LONGEST_STOP
OWNER = "a"
OWNED = 4  # The least nominal quota that the owner has of each resource, in one of the flavors.


class Stream:
    """A random cluster under more load than it can run. The queue OWNER may preempt its own jobs, and reclaim."""

    def __init__(self, seed, load_the_owner):
        self.rng = rng = random.Random(seed)
        case = chance.case(seed, length=0, priority_sorting_within_cohort=rng.random() < 0.8)
        queues = [with_policies(queue, rng) for queue in case.queues]
        queues[0] = as_owner(queues[0], rng)
        self.world = Busy(Engine(case.options), queues, case.cohorts, lambda _: rng.uniform(0, LONGEST_STOP))
        self.resources = [resource for group in queues[0].resource_groups for resource in group.resources]
        self._loaded = [queue.name for queue in queues if load_the_owner or queue.name != OWNER]
        self.world.every(rng.choice((4, 7, 11)), self._submit)

    def _submit(self, name):
        rng, seconds = self.rng, self.rng.choice((5, 15, 40, 90))
        pod_sets = (chance.pod_set(rng, "main", self.resources),)
        limit = rng.choice((seconds, 2 * seconds, None))
        self.world.submit(name, rng.choice(self._loaded), pod_sets, limit, seconds, rng.choice((1, 2, 20, 50)))

    def submit_within_quota(self, name, priority, runs):
        requests = tuple((each, self.rng.randint(1, OWNED)) for each in sorted(self.resources))
        self.world.submit(name, OWNER, (PodSet("main", 1, requests),), self.rng.choice((runs, None)), runs, priority)


def as_owner(queue, rng):
    def with_quota(group):
        flavor = rng.choice(group.flavors)
        quotas = {
            flavor_resource: Quota(max(OWNED, quota.nominal), quota.borrowing_limit, quota.lending_limit)
            for flavor_resource, quota in group.quotas.items()
            if flavor_resource[0] == flavor
        }
        return replace(group, quotas=group.quotas | quotas)

    preemption = replace(queue.preemption, within_queue=PreemptionPolicy.LOWER_PRIORITY, reclaim=PreemptionPolicy.ANY)
    groups = tuple(map(with_quota, queue.resource_groups))
    return replace(queue, preemption=preemption, resource_groups=groups, budget=None, drain=None)


@pytest.mark.parametrize("load_the_owner", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_job_that_fits_its_nominal_quota_starts_within_the_bound_and_finishes(seed, load_the_owner):
    """Alone in its queue, the job has the lowest priority in the cluster. Otherwise it has the highest."""
    stream = Stream(seed, load_the_owner)
    world = stream.world
    world.run(100)
    stream.submit_within_quota("long", priority=100 if load_the_owner else 0, runs=200)
    assert "long" in world.run(100 + START_BOUND)
    # It may start by borrowing in another flavor than its own, and lose that run.
    while not world.times("finished", "long") and world.now < 100 + 2 * (START_BOUND + 200):
        world.run(world.now + 20)
    assert world.times("finished", "long")


@pytest.mark.parametrize("seed", SEEDS)
def test_every_eviction_is_used_unless_its_cause_went_away(seed):
    world = Stream(seed, load_the_owner=True).world
    world.run(300)
    assert unused_evictions(world) == []


def test_a_preemptor_that_could_use_either_flavor_does_not_keep_the_engine_busy(monkeypatch):
    """In this cluster the hold once moved back and forth, and each move had the waiting jobs tried again."""
    monkeypatch.setattr(f"{__name__}.with_policies", lambda queue, _: queue)
    monkeypatch.setattr(f"{__name__}.LONGEST_STOP", 3)
    test_a_job_that_fits_its_nominal_quota_starts_within_the_bound_and_finishes(1252, load_the_owner=True)


def unused_evictions(world):
    """Return those after which the preemptor did not start, although it still had the best claim to the room."""
    unused = []
    for index, eviction in enumerate(world.events):
        deadline = eviction.at + 2 * LONGEST_STOP
        if eviction.kind != "preempted" or deadline > world.now:
            continue
        since = [event for event in world.events[index:] if event.at <= deadline]
        if not any((event.kind, event.job) == ("started", eviction.preemptor) for event in since):
            unused += [] if cause_went_away(world, eviction, since) else [eviction]
    return unused


def cause_went_away(world, eviction, since):
    """The preemptor was overtaken by a job that could have preempted it, or a budget or a drain stopped it."""
    preemptor = world.submitted[eviction.preemptor]
    queue = world.specs[short(preemptor.local_queue)]
    victims = {event.job for event in since if event.preemptor == eviction.preemptor}
    for event in since:
        job = world.submitted[event.job]
        outranks = job.priority > preemptor.priority
        if job.local_queue == preemptor.local_queue:
            if job is preemptor and event.kind in ("BudgetSpent", "Draining"):
                return True
            if outranks and (queue.strict_fifo or event.kind == "started"):
                return True
        elif event.kind == "started" and event.job not in victims:
            reclaim = world.specs[short(job.local_queue)].preemption.reclaim
            if reclaim is PreemptionPolicy.ANY or (reclaim is PreemptionPolicy.LOWER_PRIORITY and outranks):
                return True
    return False

"""Fair sharing lists a borrower's victims only when it comes to them. These tests check that this changes no choice."""

import random
from collections import deque

from kueue.scheduler import inputs
from kueue.scheduler.cache.quota import NO_SHARE, UsageOverlay
from kueue.scheduler.model.decisions import Preempt
from kueue.scheduler.model.inputs import FairSharingStrategy, Preemption, PreemptionPolicy
from kueue.scheduler.preemption import target_order
from kueue.scheduler.preemption.candidates import VictimSearch
from tests.support.engines import CPU, engine_of, queue, waiting

FAIR = {"fair_sharing": tuple(FairSharingStrategy)}


def running(name, number, cpus=1, priority=0, **fields):
    key = f"{name}/{number}"
    return inputs.ReservedWorkload(key, key, f"{name}/main", name, priority, 0, number, {CPU: cpus * 1000}, **fields)


def random_search(rng):
    rules = Preemption(
        PreemptionPolicy.LOWER_PRIORITY, rng.choice((PreemptionPolicy.LOWER_PRIORITY, PreemptionPolicy.ANY))
    )
    cohorts = ("root", "left", "right")[: rng.choice((1, 3))]
    specs = [
        queue(name, rng.randrange(3), rng.choice(cohorts), preemption=rules, weight=rng.choice((0, 1, 1, 1, 2)))
        for name in "abcdefgh"
    ]
    engine = engine_of(*specs, **FAIR)
    for name in cohorts[1:]:
        engine.set_cohort(inputs.Cohort(name, "root"))
    for number in range(30):
        flags = {"evicted": rng.random() < 0.3, "idle_only": rng.random() < 0.2}
        engine.set_workload(running(rng.choice("abcdefgh"), number, rng.randint(1, 2), rng.randrange(4), **flags))
    engine.set_workload(waiting("a/head", priority=2))
    engine.advance(0)
    cache = engine._cache
    claimant = cache.hierarchy.queues["a"]
    return VictimSearch(cache.snapshot(), claimant.pending.head(), claimant, {CPU: 1000}, (CPU,))


def listed(search, queues):
    return {
        each: deque(candidate.workload for candidate in found) for each in queues if (found := search.candidates(each))
    }


def victims_in_order(search, rivals, least=None):
    shares, candidates, taken = UsageOverlay(), listed(search, {search.queue, *rivals}), []
    tournament = target_order.TargetOrder(search, shares, candidates)
    if least is not None:
        tournament.invite_rivals(least)
    for picked in tournament:
        taken.append(workload := candidates[picked].popleft())
        shares.charge(picked, workload.usage, -1)
        if not candidates[picked]:
            del candidates[picked]
    return [workload.key for workload in taken]


def test_the_order_is_that_of_a_full_list():
    picked = 0
    for seed in range(300):
        search = random_search(rng := random.Random(seed))
        queues, usage = search.queue.root.queues, UsageOverlay()
        least = rng.choice((NO_SHARE, usage.share(rng.choice(queues))))
        rivals = [each for each in usage.borrowers(queues, [CPU]) if usage.share(each) >= least]
        expected = victims_in_order(search, rivals)
        assert victims_in_order(search, [], least) == expected, seed
        picked += len(expected)
    assert picked > 2000


def half_borrowing(half):
    rules = Preemption(PreemptionPolicy.LOWER_PRIORITY, PreemptionPolicy.ANY)
    specs = (queue(f"{side}{number}", 1, "all", preemption=rules) for side in "ab" for number in range(half))
    engine = engine_of(*specs, **FAIR)
    for number in range(half):
        engine.set_workload(running(f"a{number}", number, cpus=2))
        engine.set_workload(waiting(f"b{number}/head"))
    return engine


def calls_of(monkeypatch, owner, name):
    calls, called = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or called(*given))
    return calls


def test_a_cycle_lists_victims_in_proportion_to_its_heads(monkeypatch):
    engine, lists = half_borrowing(50), calls_of(monkeypatch, VictimSearch, "candidates")
    assert any(isinstance(each, Preempt) for each in engine.decide(100, max_cycles=1).decisions)
    assert len(lists) <= 4 * 50

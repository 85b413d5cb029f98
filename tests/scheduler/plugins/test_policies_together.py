"""These tests use backfill, protected run time, budgets, drains and preemption together, in random clusters."""

import random
from dataclasses import replace

from kueue.scheduler import DrainPlugin, Engine, ProtectedRunTimePlugin
from kueue.scheduler.model.decisions import Preempt
from kueue.scheduler.model.inputs import UNPROTECTED, Budget, Drain, Period, Protection
from kueue.scheduler.model.reasons import BudgetShortage
from tests.scheduler.support import chance
from tests.scheduler.support.timed import Timed, has_backfill, with_backfill

DAY = 86400


class Watched(Timed):
    def at_rest(self):
        assert self.within_limits()

    def observe(self, decision):
        for victim in decision.victims if isinstance(decision, Preempt) else ():
            workload = self.engine.workloads.get(victim.key)
            seconds = self.engine.plugin(ProtectedRunTimePlugin).protected_for(workload, decision.cluster_queue)
            assert self.now >= workload.reserved_at + seconds
        super().observe(decision)


def with_policies(queue, rng):
    backfill, resource = rng.random() < 0.5, queue.resource_groups[0].resources[0]
    budget = Budget({resource: rng.choice((50, 300, 200_000))}, Period.DAY, idle_only=rng.random() < 0.6)
    return replace(
        with_backfill(queue, backfill),
        protection=rng.choice((UNPROTECTED, Protection(15, 0), Protection(7, 25))),
        budget=rng.choice((budget, None)),
        drain=Drain(rng.choice((30, 90)), rng.random() < 0.7) if rng.random() < 0.25 else None,
    )


def history(seed):
    rng, case = random.Random(seed), chance.case(seed, length=30)
    world = Watched(Engine(case.options), [with_policies(queue, rng) for queue in case.queues], case.cohorts)
    for name, queue, pod_sets, priority in (step for step in case.steps if not isinstance(step, str)):
        limit = rng.choice((10, 20, 30, 50, 80, None))
        world.submit(name, queue, pod_sets, limit, rng.choice((limit, rng.randint(1, limit or 100))) or 60, priority)
        world.run(world.now + rng.choice((0, 1, 3, 10)))
    world.run(3000)
    return world


def test_no_deadline_is_missed_and_all_that_can_fit_run_once_drains_end_and_budgets_renew():
    met = set()
    for seed in range(12):
        world = history(seed)
        met |= {world.why(name).kind for name in world.jobs}
        for name in world.engine.queues.cluster_queue_names():
            assert world.engine.plugin(DrainPlugin).must_stop_for("ClusterQueue", name) == []
            world.change(name, drain=None)
        world.run(40 * DAY)
        stuck = [workload for workload, _ in world.jobs.values() if world.engine.workloads.never_fits(workload)]
        for name, (workload, _) in world.jobs.items():
            if getattr(world.why(name), "shortage", None) is BudgetShortage.TOO_SMALL and not world.why(name).idle_only:
                continue
            spec = world.specs[workload.local_queue.removeprefix("ns/")]
            behind = any(each.local_queue == workload.local_queue for each in stuck)
            assert workload in stuck or (behind and spec.strict_fifo and not has_backfill(spec)), (seed, workload.key)
    assert {"BudgetSpent", "Draining"} <= met
    assert met.isdisjoint({"PendingEvaluation", "HeldForPreemptor", "VictimsProtected", "StartReserved"})

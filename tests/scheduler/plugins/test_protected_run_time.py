"""These tests check protected run time, and that idle-only work is the first victim."""

import random
from dataclasses import replace

import pytest

from kueue.scheduler import Engine
from kueue.scheduler.model.decisions import Preempt, PreemptionCause
from kueue.scheduler.model.inputs import Protection, SchedulerOptions
from kueue.scheduler.model.reasons import HeldForPreemptor, NoFit, VictimsProtected
from tests.scheduler.support import chance
from tests.scheduler.support.world import FAIR, World, cluster_queue, pod_set, short, with_groups

PREEMPTS = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
BEGAN = 1000


class TwoQueues(World):
    """This cluster has the queues `a` and `b` in one cohort. Times count from the start."""

    def __init__(self, options, protection, a=4, b=0, **spec):
        super().__init__(Engine(options))
        for name, quota in (("a", a), ("b", b)):
            made = cluster_queue(
                name, with_groups({"cohortName": "all", "quota": quota, "preemption": PREEMPTS} | spec)
            )
            self.add_queue(replace(made, protection=protection))

    def run(self, name, queue, cpu, priority=0, protection=None, **more):
        self.submit(name, queue, (pod_set(cpu if isinstance(cpu, dict) else {"cpu": cpu}, **more),), priority)
        if protection is not None:
            self.submitted[name] = replace(self.submitted[name], protection=protection)
            self.engine.set_workload(self.submitted[name])
        self.settle()

    def go_to(self, seconds):
        """Move the clock. The engine decides only if its own deadline has come."""
        self.now = BEGAN + seconds
        self.settle()

    def told(self, name):
        reason = self.why(name)
        return round(reason.until - BEGAN) if isinstance(reason, VictimsProtected) else None

    def victims(self):
        return [name for name, _ in self.take_preempted()]


@pytest.fixture(params=[SchedulerOptions(), FAIR], ids=["classic", "fair"])
def options(request):
    return request.param


@pytest.mark.parametrize("strategy", ["BestEffortFIFO", "StrictFIFO"])
@pytest.mark.parametrize(
    ("victim_in", "of_queue", "of_class", "until"),
    [
        ("a", Protection(from_priority=60), Protection(), 60),
        ("b", Protection(from_reclaim=60), Protection(), 60),
        ("a", Protection(from_reclaim=60), Protection(from_reclaim=60), None),
        ("b", Protection(from_priority=60), Protection(from_priority=60), None),
        ("a", Protection(10, 20), Protection(30, 40), 40),
        ("b", Protection(50, 20), Protection(30, 40), 50),
    ],
)
def test_the_longer_protection_of_its_kind_holds_until_it_ends(options, strategy, victim_in, of_queue, of_class, until):
    world = TwoQueues(options, of_queue, queueingStrategy=strategy)
    world.run("low", victim_in, 4, protection=of_class)
    world.run("high", "a", 4, priority=9)
    if until is not None:
        assert (world.told("high"), world.waits[-1].reason) == (until, world.why("high"))
        world.go_to(until - 1)
        assert world.victims() == []
        world.go_to(until + 0.1)
    assert (world.victims(), list(world.running)) == (["low"], ["high"])


@pytest.mark.parametrize(("cpu", "until", "victims"), [(1, 60, "w"), (2, 70, "wx"), (3, 80, "wxy"), (4, 90, "wxyz")])
def test_it_is_told_when_enough_is_unprotected_and_evicts_nobody_before(options, cpu, until, victims):
    world = TwoQueues(options, Protection(from_priority=60))
    for index, name in enumerate("wxyz"):
        world.go_to(10 * index)
        world.run(name, "a", 1)
    world.run("high", "a", cpu, priority=9)
    world.go_to(until - 1)
    assert (world.told("high"), world.victims()) == (until, [])
    world.go_to(until + 0.1)
    assert world.victims() == list(victims)


def test_the_time_is_the_latest_of_the_resources_and_the_soonest_of_the_flavors(options):
    both = {"cpu": 1, "gpu": 1}
    world = TwoQueues(options, Protection(), a={"f": both, "g": both}, b={"f": {"cpu": 0, "gpu": 0}})
    for name, resource, seconds in (("w", "cpu", 10), ("x", "gpu", 90), ("y", "cpu", 50), ("z", "gpu", 20)):
        world.run(name, "a", {resource: 1}, protection=Protection(from_priority=seconds))
    world.run("high", "a", both, priority=9)
    assert world.told("high") == 50
    world.go_to(50.1)
    assert world.victims() == ["y", "z"]


def test_an_unprotected_victim_is_taken_in_place_of_a_protected_one(options):
    world = TwoQueues(options, Protection())
    world.run("middle", "a", 2, priority=5)
    world.run("low", "a", 2, protection=Protection(from_priority=60))
    world.run("high", "a", 2, priority=9)
    assert world.victims() == ["middle"]


def test_protection_is_not_blamed_where_its_end_would_not_help(options):
    world = TwoQueues(options, Protection(from_priority=60))
    world.run("low", "a", 2)
    world.run("top", "a", 2, priority=10)
    world.run("high", "a", 4, priority=9)
    assert (type(world.why("high")), world.result.wake_at) == (NoFit, None)


@pytest.mark.parametrize("first_leaves", [False, True])
def test_equivalent_workloads_that_share_a_verdict_each_proceed_at_their_time(options, first_leaves):
    world = TwoQueues(options, Protection(from_priority=60))
    world.run("x", "a", 2)
    world.go_to(10)
    world.run("y", "a", 2)
    for name in ("first", "second", "third"):
        world.run(name, "a", 2, priority=9)
    if first_leaves:
        world.finish("first")
    world.go_to(60.1)
    assert world.victims() == ["x"]
    world.go_to(70.1)
    assert (world.victims(), list(world.running)) == (
        ["y"],
        ["second", "third"] if first_leaves else ["first", "second"],
    )


@pytest.mark.parametrize("queue", ["a", "b"])
def test_work_whose_protection_would_put_the_preemptor_off_waits_and_other_work_starts(options, queue):
    world, long = TwoQueues(options, Protection()), Protection(60, 60)
    world.run("low", "a", 1, protection=long)
    world.run("high", "a", 4, priority=9)
    world.go_to(30)
    world.run("late", queue, 1, protection=long)
    world.run("brief", queue, 1, protection=Protection(20, 20))
    assert (world.why("late"), list(world.running)) == (HeldForPreemptor("ns/high"), ["low", "brief"])
    world.go_to(60.1)
    assert list(world.running) == ["high"]


def test_work_that_was_held_back_starts_when_the_preemptor_leaves_and_spare_quota_is_never_held(options):
    world = TwoQueues(options, Protection(from_priority=60), a=5)
    world.run("low", "a", 2)
    world.run("high", "a", 4, priority=9)
    world.go_to(30)
    world.run("spare", "a", 1)
    world.run("late", "a", 1)
    assert list(world.running) == ["low", "spare"]
    world.finish("high")
    world.settle()
    assert "late" in world.running


def test_a_shortened_protection_takes_effect_at_once(options):
    world = TwoQueues(options, Protection())
    world.run("low", "a", 4, protection=Protection(from_priority=600))
    world.run("high", "a", 4, priority=9)
    world.update_running("low", protection=Protection(from_priority=60))
    world.settle()
    assert world.waits[-1].reason.until == pytest.approx(BEGAN + 60, abs=0.1)
    world.go_to(60.1)
    assert world.victims() == ["low"]


@pytest.mark.parametrize(("idle_in", "other_in"), ["aa", "bb", "ab", "ba"])
def test_idle_only_work_is_the_first_victim(options, idle_in, other_in):
    world = TwoQueues(options, Protection(), a=6)
    world.run("idle", idle_in, 2, priority=5)
    world.update_running("idle", idle_only=True)
    world.run("other", other_in, 2)
    world.run("top", "a", 1, priority=10)
    world.submit("high", "a", (pod_set({"cpu": 2}),), 9)
    world.schedule()
    assert world.victims() == ["idle"]


class Watched(World):
    """This cluster checks each victim against its protection."""

    def __init__(self, case):
        super().__init__(Engine(case.options))
        self.of_queue = {queue.name: queue.protection for queue in case.queues}

    def observe(self, decision):
        for victim in decision.victims if isinstance(decision, Preempt) else ():
            workload = self.engine.workloads.get(victim.key)
            kind = "from_priority" if victim.cause is PreemptionCause.IN_CLUSTER_QUEUE else "from_reclaim"
            seconds = max(getattr(each, kind) for each in (workload.protection, self.of_queue[victim.cluster_queue]))
            assert self.now >= workload.reserved_at + seconds
        super().observe(decision)

    def pass_time(self, until):
        while self.result.wake_at is not None and self.result.wake_at < until:
            self.now = max(self.now, self.result.wake_at)
            self.settle()
        self.now = max(self.now, until)


def protected_history(seed):
    """Yield the world after each step."""
    rng, case = random.Random(seed), chance.case(seed)

    def protection():
        return Protection(rng.choice((0, 0, 40, 100)), rng.choice((0, 0, 40, 100)))

    case.queues = [replace(queue, protection=protection()) for queue in case.queues]
    world = case.install(Watched(case))
    for step in case.steps:
        world.pass_time(world.now + rng.choice((0, 3, 11)))
        chance.apply(step, world)
        if not isinstance(step, str) and rng.random() < 0.3:
            world.submitted[step[0]] = replace(world.submitted[step[0]], protection=protection())
            world.engine.set_workload(world.submitted[step[0]])
        world.settle()
        yield world


def first_viable_time(engine, key, now):
    """Try each moment at which any protection ends, and return the first at which the Workload could preempt."""
    copy = engine.copy()

    def is_viable(at):
        copy.advance(at)
        return copy.what_if.could_start_as_head(key)

    ends = sorted(each.reserved_at + seconds for each in engine.workloads.running.values() for seconds in (40, 100))
    return next(at for at in ends if at > now and is_viable(at))


def test_no_protected_work_is_preempted_and_the_time_told_is_the_earliest():
    told = 0
    for seed in range(40):
        for world in protected_history(seed):
            for key in world.engine.workloads.waiting:
                if isinstance(reason := world.engine.workloads.why(key), VictimsProtected):
                    assert reason.until == first_viable_time(world.engine, key, world.engine.now), (seed, key)
                    told += 1
    assert told > 100


def test_with_no_other_event_a_preemptor_proceeds_at_the_time_told_unless_a_rival_does():
    kept = 0
    for seed in range(150, 230):
        *_, world = protected_history(seed)
        last = {wait.key: wait.reason for wait in world.waits}
        told = [
            (reason.until, key)
            for key in world.engine.workloads.waiting
            if isinstance(reason := world.why(short(key)), VictimsProtected) and last.get(key) == reason
        ]
        if told:
            until, before = min(told)[0], dict(world.running)
            world.pass_time(until + 0.001)
            assert world.running != before, seed
            kept += any(short(key) in world.running for at, key in told if at == until)
    assert kept > 10

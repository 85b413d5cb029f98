"""These tests check the engine's inputs, bounds, statistics and positions, and how it contains its own faults."""

import inspect
import math
import random
import sys
from dataclasses import replace
from functools import partial

import pytest

from kueue.scheduler import AdmissionFairSharingPlugin, Engine, render
from kueue.scheduler.model.decisions import Admit, Preempt, Wait
from kueue.scheduler.model.inputs import (
    MOST_COHORT_LEVELS,
    AdmissionFairSharingOptions,
    ConsumedResources,
    Flavor,
    LocalQueue,
    ReservedWorkload,
    SchedulerOptions,
    TopologyRequest,
    WaitingWorkload,
)
from kueue.scheduler.model.reasons import HeldBack, NoFit, OverCeiling, Shortfall, Uncovered
from kueue.scheduler.model.statistics import QuotaExcess, WorkloadCounts
from tests.scheduler.support.world import FAIR, World, cluster_queue, cohort, pod_set, with_groups

CPU = ("default", "cpu")
BY_USAGE = {"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}}
DECAYING = SchedulerOptions(admission_fair_sharing=AdmissionFairSharingOptions(half_life=600, sampling_interval=300))
PREEMPTING = {"preemption": {"withinClusterQueue": "LowerPriority"}}


def cpus(amount, **more):
    return (pod_set({"cpu": amount}, **more),)


def world_of(options=None, **queues):
    world = World(Engine(options or SchedulerOptions()))
    for name, spec in queues.items():
        world.add_queue(cluster_queue(name, with_groups(spec)))
    return world


def admitted(result):
    return [decision.key for decision in result.decisions if isinstance(decision, Admit)]


def test_setting_what_is_known_gives_no_work():
    world = world_of(a={"quota": 1})
    world.submit("runs", "a", cpus(1))
    world.submit("waits", "a", cpus(1))
    world.settle()
    world.engine.queues.take_changed()
    world.add_queue(cluster_queue("a", with_groups({"quota": 1})))
    world.engine.set_workload(replace(world.submitted["waits"], pod_sets=cpus(1)))
    world.update_running("runs")
    assert not world.engine.has_work
    assert not world.engine.queues.take_changed().cluster_queues


def test_a_refused_admission_frees_its_quota_for_an_inadmissible_workload():
    world = world_of(a={"quota": 1})
    world.submit("refused", "a", cpus(1))
    world.submit("inadmissible", "a", cpus(1))
    world.settle()
    world.engine.set_workload(replace(world.submitted["refused"], blocked=HeldBack("its write was refused")))
    assert admitted(world.engine.decide(world.now)) == ["ns/inadmissible"]


def test_refused_evictions_are_tried_again_however_often():
    world = world_of(a={"quota": 1, **PREEMPTING})
    world.submit("low", "a", cpus(1))
    world.settle()
    world.submit("high", "a", cpus(1), priority=1)
    for _ in range(10):
        world.schedule()
        assert world.take_preempted() == [("low", "InClusterQueue")]
        assert world.engine.workloads.get("ns/low").preemptor_uid == "uid-high"
        world.update_running("low", evicted=False, preemptor_uid=None)


def test_a_reservation_that_shrinks_requeues_inadmissible_workloads():
    world = world_of(a={"quota": 3})
    world.submit("big", "a", cpus(1, count=3))
    world.submit("small", "a", cpus(1))
    world.settle()
    world.update_running("big", usage={CPU: 2000})
    world.settle()
    assert "small" in world.running


def test_a_pass_stops_at_its_bounds_and_the_next_goes_on():
    world = world_of(**{name: {"quota": 9, "cohortName": "all"} for name in "abc"})
    for number in range(12):
        world.submit(f"w{number}", "abc"[number % 3], cpus(1))
    results = [world.engine.decide(0, max_cycles=1), world.engine.decide(0, max_admissions=4), world.engine.decide(0)]
    assert [(len(admitted(result)), result.more) for result in results] == [(3, True), (4, True), (5, False)]


def test_a_root_cohort_that_never_rests_still_requeues_its_inadmissible_workloads():
    world = world_of(a={"quota": 100})
    world.submit("running", "a", cpus(50))
    world.settle()
    world.submit("inadmissible", "a", cpus(60), priority=9)
    world.settle()
    for number in range(20):
        world.submit(f"small{number}", "a", cpus(1))
    world.finish("running")
    assert admitted(world.engine.decide(world.now, max_cycles=1)) == ["ns/small0"]
    assert admitted(world.engine.decide(world.now + 1, max_cycles=1)) == ["ns/inadmissible"]


@pytest.mark.parametrize("priorities", [1, 500])
def test_a_backlog_costs_a_few_cycles_when_one_finishes(priorities):
    world = world_of(a={"quota": 1})
    for number in range(500):
        world.submit(f"w{number}", "a", cpus(1), priority=-(number % priorities))
    world.settle()
    world.finish("w0")
    result = world.engine.decide(world.now)
    assert (admitted(result), result.successful_cycles, result.inadmissible_cycles) == (["ns/w1"], 1, 1)


@pytest.mark.parametrize(("equivalence_hashing", "told"), [(True, 1), (False, 3)])
def test_equivalent_workloads_are_marked_inadmissible_without_being_tried(equivalence_hashing, told):
    world = world_of(SchedulerOptions(equivalence_hashing=equivalence_hashing), a={"quota": 0})
    for name in "xyz":
        world.submit(name, "a", cpus(1))
    world.settle()
    assert len(world.waits) == told
    assert world.engine.queues.cluster_queue("a").counts == WorkloadCounts(
        active=0, inadmissible=3, reserving=0, admitted=0
    )


def test_a_wait_is_reported_only_when_its_kind_changes():
    world = world_of(a={"quota": 4})
    world.submit("one", "a", cpus(1))
    world.submit("two", "a", cpus(2))
    world.submit("waits", "a", cpus(2, count=2))
    world.settle()
    world.finish("one")
    world.settle()
    short = NoFit("main", (Shortfall("default", "cpu", requested=4000, available=1000),))
    assert world.waits == [Wait("ns/waits", short, (("main", (("cpu", 4000),)),))]
    world.add_queue(cluster_queue("a", with_groups({"quota": 3})))
    world.settle()
    assert [wait.reason.kind for wait in world.waits] == ["WaitingForQuota", "ExceedsMaxQuota"]


def test_heads_that_want_the_same_victim_take_turns():
    rules = {"cohortName": "all", "quota": 1, "preemption": {"reclaimWithinCohort": "Any"}}
    options = SchedulerOptions(recompute_lost_victims=False)
    world = world_of(options, a=rules, b=rules, guest={"cohortName": "all", "quota": 0})
    world.submit("victim", "guest", cpus(2))
    world.settle()
    world.submit("a1", "a", cpus(1))
    world.submit("b1", "b", cpus(1))
    result = world.engine.decide(world.now, max_cycles=1)
    assert [each.preemptor for each in result.decisions if isinstance(each, Preempt)] == ["ns/a1"]
    assert result.preemption_skips == {"a": 0, "b": 1}


def test_a_workload_says_which_link_to_its_queue_is_missing():
    world, said = World(), []
    engine = world.engine
    world.submit("w", "main", cpus(1))
    selective = {"quota": 1, "namespaceSelector": {"matchLabels": {"team": "x"}}}
    for mend in (
        lambda: engine.set_local_queue(LocalQueue("ns/main", "a", stopped=True)),
        lambda: engine.set_local_queue(LocalQueue("ns/main", "a")),
        lambda: world.add_queue(cluster_queue("a", with_groups(selective))),
        lambda: engine.set_namespace("ns", {"team": "x"}),
    ):
        world.settle()
        said.append(render(world.why("w")))
        mend()
    world.settle()
    assert said == [
        "LocalQueue main doesn't exist",
        "LocalQueue main is inactive",
        "ClusterQueue a doesn't exist",
        "workload namespace doesn't match ClusterQueue selector: a does not select ns",
    ]
    assert [wait.reason.kind for wait in world.waits] == ["NamespaceMismatch"]
    assert list(world.running) == ["w"]


def test_a_blocked_workload_is_pending_and_does_not_hold_up_a_strict_queue():
    world = world_of(a={"quota": 2, "queueingStrategy": "StrictFIFO"})
    world.submit("blocked", "a", cpus(1), priority=9, blocked=HeldBack("backing off"))
    world.submit("next", "a", cpus(1))
    world.settle()
    assert world.engine.queues.cluster_queue("a").counts == WorkloadCounts(
        active=0, inadmissible=1, reserving=1, admitted=1
    )
    assert render(world.why("blocked")) == "backing off"


def test_deleting_a_local_queue_takes_its_workloads_out_of_the_count():
    world = world_of(a={"quota": 0})
    world.submit("w", "a", cpus(2))
    assert world.engine.queues.cluster_queue("a").pending_requests == {"cpu": 2000}
    world.engine.queues.take_changed()
    world.engine.remove_local_queue("ns/a")
    statistics = world.engine.queues.cluster_queue("a")
    assert (statistics.counts.pending, statistics.pending_requests) == (0, {})
    assert world.engine.queues.take_changed().cluster_queues == {"a"}


def test_nothing_is_remembered_of_what_is_gone():
    world = world_of(a={"quota": 1, "cohortName": "all", **PREEMPTING})
    for priority in range(3):
        world.submit(f"w{priority}", "a", cpus(1), priority)
        world.schedule()
    engine = world.engine
    engine.remove_cluster_queue("a")
    engine.remove_local_queue("ns/a")
    assert engine.queues.cluster_queue("a").counts.reserving == 1
    for name in list(world.submitted):
        world.finish(name)
    world.settle()
    cache = engine._cache  # No view shows the records of objects that do not exist.
    assert not any((cache.hierarchy.queues, cache.hierarchy.cohorts, cache.locals, engine._queue_manager.keys_by_uid))


def test_never_fits_ignores_what_runs_now():
    world = world_of(a={"quota": 2, "cohortName": "all"}, b={"quota": 2, "cohortName": "all"})
    world.submit("full", "b", cpus(4))
    world.settle()

    def obstacles(pod_sets, queue="ns/a"):
        reason = world.engine.workloads.never_fits(WaitingWorkload("ns/new", "", queue, 0, 0, pod_sets))
        return reason and reason.obstacles

    assert obstacles(cpus(4)) is None
    assert obstacles(cpus(1, count=9, min_count=4)) is None
    assert obstacles(cpus(5), queue="ns/unknown") is None
    assert obstacles(cpus(5)) == (OverCeiling("default", "cpu", 5000, 4000),)
    assert obstacles((pod_set({"gpu": 1}),)) == (Uncovered("gpu"),)


@pytest.mark.parametrize(
    ("pod_sets", "never_fits"),
    [
        (cpus(4), False),
        (cpus(9), True),
        ((replace(cpus(4)[0], topology=TopologyRequest("rack", required=True)),), False),
    ],
)
def test_a_workload_that_a_missing_flavor_could_hold_may_yet_fit(pod_sets, never_fits):
    world = world_of(a={"quota": {"small": 1, "large": 8}})
    world.engine.remove_flavor("large")
    assert bool(world.engine.workloads.never_fits(WaitingWorkload("ns/new", "", "ns/a", 0, 0, pod_sets))) is never_fits


def test_usage_beyond_a_cut_or_in_a_dropped_flavor_is_reported():
    world = world_of(a={"quota": 4, "cohortName": "all"})
    world.engine.set_workload(ReservedWorkload("ns/old", "1", "ns/a", "a", 0, 0, 0, {("gone", "cpu"): 1000, CPU: 3000}))
    world.add_queue(cluster_queue("a", with_groups({"quota": 2, "cohortName": "all"})))
    assert world.engine.queues.cluster_queue("a").excess == (
        QuotaExcess(*CPU, 3000, 2000),
        QuotaExcess("gone", "cpu", 1000, None),
    )
    assert QuotaExcess(*CPU, 3000, 2000) in world.engine.queues.cohort("all").excess


@pytest.mark.parametrize(("weight", "share"), [(1, 1000 / 3), (2, 500 / 3), (0, float("inf"))])
def test_the_weighted_share_is_not_rounded(weight, share):
    member = {"quota": 3, "cohortName": "all"}
    world = world_of(FAIR, x=member, y={**member, "fairSharing": {"weight": weight}}, z=member)
    world.engine.set_cohort(cohort("all", {"parentName": "top"}))
    world.submit("w", "y", cpus(6))
    world.settle()
    statistics, above = world.engine.queues.cluster_queue("y"), world.engine.queues.cohort("all")
    assert (statistics.weighted_share, statistics.borrowed, statistics.cohorts) == (share, {CPU: 3000}, ("all", "top"))
    assert (above.root, above.quota, above.reserved, above.admitted_workloads) == ("top", {CPU: 9000}, {CPU: 6000}, 1)


@pytest.mark.parametrize("seed", range(20))
def test_pages_follow_the_order_of_the_queue(seed):
    rng = random.Random(seed)
    world = world_of(DECAYING, a={"quota": 1, **PREEMPTING, **(BY_USAGE if seed % 2 else {})})
    engine = world.engine
    usage = {f"{team}/a": rng.choice((1.0, 1.0, 5.0)) for team in "wxyz"}
    for key, amount in usage.items():
        engine.set_local_queue(LocalQueue(key, "a", consumed=ConsumedResources({"cpu": amount}, 0)))
    world.submit("victim", "a", cpus(1), priority=-1)
    world.settle()
    world.submit("x/preemptor", "a", cpus(1), priority=1)
    world.schedule()
    for number in range(25):
        world.submit(f"{rng.choice('wxyz')}/{number}", "a", cpus(1), priority=rng.randrange(3))
    workloads = sorted(
        (workload for name, workload in world.submitted.items() if name != "victim"),
        key=lambda f: (seed % 2 and usage[f.local_queue], f.key != "x/preemptor", -f.priority, f.queued_at),
    )
    expected = [
        (f, i, sum(each.local_queue == f.local_queue for each in workloads[:i])) for i, f in enumerate(workloads)
    ]

    def rows(positions):
        return [(each.workload, each.in_cluster_queue, each.in_local_queue) for each in positions]

    assert rows(engine.workloads.position(workload.key) for workload in workloads) == expected
    for offset in range(28):
        assert rows(engine.workloads.pending_in_cluster_queue("a", offset, 4)) == expected[offset : offset + 4]
        ours = [row for row in expected if row[0].local_queue == "x/a"]
        assert rows(engine.workloads.pending_in_local_queue("x/a", offset, 2**62)) == ours[offset:]


def test_past_usage_decays_and_a_penalty_is_merged_once():
    from_admission = AdmissionFairSharingOptions(half_life=600, sampling_interval=300, from_reservation=False)
    world = world_of(SchedulerOptions(admission_fair_sharing=from_admission), a={"quota": 20, **BY_USAGE})
    engine = world.engine
    engine.set_workload(ReservedWorkload("ns/steady", "1", "ns/a", "a", 0, 0, 0, {CPU: 10_000}, admitted=True))
    readings = [
        engine.plugin(AdmissionFairSharingPlugin).sample("ns/a", now).resources.get("cpu") for now in (0, 300, 600)
    ]
    assert readings == pytest.approx([0, 2.93, 5.0], abs=0.005)
    world.submit("new", "a", cpus(4))
    engine.decide(600)
    assert engine.plugin(AdmissionFairSharingPlugin).usage("ns/a") == pytest.approx(6.17 / 20, abs=0.0005)
    assert engine.plugin(AdmissionFairSharingPlugin).sample("ns/a", 600).resources["cpu"] == pytest.approx(5.0)
    world.update_running("new", admitted=True)
    assert [
        engine.plugin(AdmissionFairSharingPlugin).sample("ns/a", 600).resources["cpu"] for _ in "12"
    ] == pytest.approx([6.17, 6.17], abs=0.005)


def test_a_penalty_is_withdrawn_when_the_workload_ends_unadmitted():
    world = world_of(DECAYING, a={"quota": 4, **BY_USAGE})
    world.submit("w", "a", cpus(4))
    world.engine.decide(0)
    world.finish("w")
    assert world.engine.plugin(AdmissionFairSharingPlugin).usage("ns/a") == 0


def test_stored_usage_is_taken_only_when_it_is_later():
    engine = world_of(DECAYING, a={"quota": 4, **BY_USAGE}).engine
    readings = []
    for amount, at, weight in [(8, 100, 1), (1, 50, 2), (2, 200, 1), (2, 200, 0)]:
        engine.set_local_queue(LocalQueue("ns/a", "a", weight=weight, consumed=ConsumedResources({"cpu": amount}, at)))
        readings.append(engine.plugin(AdmissionFairSharingPlugin).usage("ns/a"))
    assert readings == [2, 1, 0.5, math.inf]


@pytest.mark.parametrize(
    ("weights", "quota", "first"),
    [
        ({}, {"gpu": 16, "memory": "1Ti"}, "few-gpus"),
        ({}, {"gpu": 1024, "memory": "128Gi"}, "many-gpus"),
        ({}, {"gpu": 0, "memory": "1Ti"}, "few-gpus"),  # It borrows all its GPUs.
        ({"gpu": 1}, {"gpu": 16, "memory": "1Ti"}, "many-gpus"),  # Memory weighs 1 for each byte.
    ],
)
def test_with_no_weights_local_queues_rank_by_their_dominant_share_of_the_quota(weights, quota, first):
    options = SchedulerOptions(admission_fair_sharing=AdmissionFairSharingOptions(600, 300, weights))
    lender = {"quota": {"default": {"gpu": 16}}, "cohortName": "c"}
    world = world_of(options, a={"quota": {"default": {"gpu": 1, "memory": 1}}, **BY_USAGE}, lender=lender)
    for team, gpus, memory in (("many-gpus", 8, 32), ("few-gpus", 1, 64)):
        used = ConsumedResources({"gpu": gpus, "memory": memory * 2**30}, 0)
        world.engine.set_local_queue(LocalQueue(f"{team}/a", "a", consumed=used))
        world.submit(f"{team}/w", "a", (pod_set({"gpu": 1}),))
    world.add_queue(cluster_queue("a", with_groups({"quota": {"default": quota}, "cohortName": "c", **BY_USAGE})))
    assert admitted(world.engine.decide(world.now))[0] == f"{first}/w"


def test_local_queues_take_turns_within_one_pass():
    world = world_of(DECAYING, a={"quota": 4, **BY_USAGE})
    for team in "xy":
        world.engine.set_local_queue(LocalQueue(f"{team}/a", "a"))
        for number in range(4):
            world.submit(f"{team}/{number}", "a", cpus(1), priority=int(team == "x"))
    assert admitted(world.engine.decide(world.now)) == ["x/0", "y/0", "x/1", "y/1"]


@pytest.mark.parametrize(("from_reservation", "expected"), [(True, 2), (False, 0)])
def test_quota_that_waits_for_checks_counts_as_used_only_from_reservation(from_reservation, expected):
    by_usage = AdmissionFairSharingOptions(600, 300, from_reservation=from_reservation)
    world = world_of(SchedulerOptions(admission_fair_sharing=by_usage), a={"quota": 2, **BY_USAGE})
    world.submit("unchecked", "a", cpus(2))
    assert admitted(world.engine.decide(world.now)) == ["ns/unchecked"]
    plugin = world.engine.plugin(AdmissionFairSharingPlugin)
    plugin.sample("ns/a", world.now)
    assert plugin.sample("ns/a", world.now + 86_400).resources.get("cpu", 0) == pytest.approx(expected)


def test_the_heavier_user_is_preempted_first():
    world = world_of(DECAYING, a={"quota": 2, **BY_USAGE, **PREEMPTING})
    for team, used, priority in (("heavy", 9, 1), ("light", 1, 0)):
        world.engine.set_local_queue(LocalQueue(f"{team}/a", "a", consumed=ConsumedResources({"cpu": used}, 0)))
        world.submit(f"{team}/w", "a", cpus(1), priority)
    world.settle()
    world.submit("urgent", "a", cpus(1), priority=5)
    world.schedule()
    assert world.take_preempted() == [("heavy/w", "InClusterQueue")]


@pytest.mark.parametrize("options", [SchedulerOptions(), FAIR], ids=["classic", "fair"])
def test_a_chain_of_cohorts_may_be_deeper_than_the_stack(options, request):
    request.addfinalizer(partial(sys.setrecursionlimit, sys.getrecursionlimit()))
    sys.setrecursionlimit(len(inspect.stack(0)) + 80)
    reclaiming = {"preemption": {"reclaimWithinCohort": "Any"}}
    world = world_of(options, top={"quota": 2, "cohortName": "0", **reclaiming}, deep={"quota": 0, "cohortName": "99"})
    for level in range(MOST_COHORT_LEVELS - 1):
        world.engine.set_cohort(cohort(str(level + 1), {"parentName": str(level)}))
    world.engine.set_workload(ReservedWorkload("ns/old", "u", "ns/deep", "deep", 0, 0, 0, {("unlisted", "cpu"): 1}))
    world.submit("borrower", "deep", cpus(2))
    world.settle()
    world.submit("owner", "top", cpus(2))
    world.settle()
    assert (list(world.running), world.take_preempted()) == (["owner"], [("borrower", "InCohortReclamation")])


@pytest.mark.parametrize(
    ("levels", "starts"), [(MOST_COHORT_LEVELS, True), (MOST_COHORT_LEVELS + 1, False), (3000, False)]
)
def test_a_hierarchy_past_the_depth_limit_is_inactive_until_it_is_cut_and_any_can_be_copied(levels, starts):
    world = world_of(deep={"quota": 1, "cohortName": str(levels - 1)}, other={"quota": 1})
    for level in range(levels - 1):
        world.engine.set_cohort(cohort(str(level + 1), {"parentName": str(level)}))
        if level < MOST_COHORT_LEVELS:
            world.add_queue(cluster_queue(f"q{level}", with_groups({"quota": 1, "cohortName": str(level)})))
    world.submit("deep", "deep", cpus(1))
    world.submit("other", "other", cpus(1))
    world.engine.advance(world.now)
    world.engine = world.engine.copy()
    world.settle()
    assert ("deep" in world.running, "other" in world.running) == (starts, True)
    assert world.engine.queues.cluster_queue("deep").too_deep is not starts
    if not starts:
        assert render(world.why("deep")) == "ClusterQueue deep is in a tree of more than 100 levels of cohorts"
        world.engine.set_cohort(cohort(str(levels - 1), {}))
        world.settle()
        assert "deep" in world.running


def test_a_root_cohort_that_cannot_be_built_stalls_alone_until_it_is_mended():
    shared = {"quota": 1, "cohortName": "c"}
    world, faults = world_of(a=shared, b=shared, c={"quota": 1}), []
    sound = world.engine.queues.cluster_queue_spec("b")
    group = replace(sound.resource_groups[0], quotas={CPU: None})
    world.engine.set_cluster_queue(replace(sound, resource_groups=(group,)))
    for name in "abc":
        world.submit(name, name, cpus(1))
    assert "the scheduler failed" in render(world.why("a"))
    assert world.engine.queues.account("a", CPU).available == 0
    assert world.engine.queues.cluster_queue("b").counts.pending == 1
    result = world.engine.decide(0, on_fault=lambda subject, _: faults.append(subject))
    assert (admitted(result), faults, world.engine.has_work) == (["ns/c"], ["c"], False)
    world.engine.set_cluster_queue(sound)
    assert admitted(world.engine.decide(1)) == ["ns/a", "ns/b"]


@pytest.mark.parametrize("strategy", ["BestEffortFIFO", "StrictFIFO"])
def test_a_workload_that_the_engine_fails_on_stalls_no_other(strategy):
    world, faults = world_of(a={"quota": 2, "queueingStrategy": strategy}), []
    world.engine.set_flavor(Flavor("default", node_labels={"arch": "arm"}))
    world.submit("broken", "a", (replace(cpus(1)[0], placement=None),), priority=1)
    world.submit("sound", "a", cpus(1))
    with pytest.raises(AttributeError):
        world.engine.copy().decide(0)
    result = world.engine.decide(0, on_fault=lambda subject, _: faults.append(subject))
    assert (admitted(result), set(faults), result.more) == (["ns/sound"], {"ns/broken"}, False)
    assert render(result.decisions[-1].reason) == "the scheduler failed on it: see the manager's log"


def test_a_root_cohort_that_the_engine_fails_on_loses_no_decision_and_is_tried_again():
    world, faults = world_of(a={"quota": 1}, b={"quota": 1}, c={"quota": 1}), []
    world.schedule()
    for name in "abc":
        world.submit(name, name, cpus(1))
    broken = world.engine._cache.hierarchy.queues["b"].root.progress
    broken.rescan_at = "not a time"
    result = world.engine.decide(0, on_fault=lambda subject, _: faults.append(subject))
    assert (admitted(result), faults) == (["ns/a", "ns/c"], ["b"])
    broken.rescan_at = None
    assert admitted(world.engine.decide(result.wake_at)) == ["ns/b"]


def test_a_lone_preemptor_is_told_why_it_waits_and_one_more_cycle_finds_nothing_to_do():
    world = world_of(a={"quota": 1, **PREEMPTING})
    world.submit("low", "a", cpus(1))
    world.settle()
    world.submit("high", "a", cpus(1), priority=1)
    result = world.engine.decide(world.now)
    assert [type(decision) for decision in result.decisions] == [Preempt, Wait]
    assert result.decisions[1].reason.kind == "WaitingForPreemptedWorkloads"
    assert (result.inadmissible_cycles, result.more) == (2, False)


def test_a_preemptor_takes_no_more_victims_after_a_neighbour_has_started_in_the_same_cycle():
    takes_back = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
    limited = {"default": {"cpu": {"nominalQuota": 6, "borrowingLimit": 2}}}
    world = world_of(
        a={"quota": 8, "cohortName": "all"},
        b={"quota": 4, "cohortName": "all"},
        c={"quota": limited, "cohortName": "all", "preemption": takes_back},
        lender={"quota": 5, "cohortName": "all"},
    )
    for name, queue, size, priority in (("a1", "a", 5, 1), ("b1", "b", 1, 1), ("c1", "c", 1, 1), ("c2", "c", 2, 3)):
        world.submit(name, queue, cpus(size), priority)
    world.settle()
    for queue, size, priority in (("a", 5, 4), ("c", 6, 4), ("b", 5, 1)):
        world.submit(f"new-{queue}", queue, cpus(size), priority)
    result = world.engine.decide(world.now)
    victims = [victim.key for each in result.decisions if isinstance(each, Preempt) for victim in each.victims]
    assert (admitted(result), victims) == (["ns/new-a"], ["ns/c1"])

"""These tests use small clusters in which a job could be starved, or evicted for nothing."""

from collections import Counter
from dataclasses import replace

import pytest

from kueue.scheduler.model.inputs import Drain, Preemption, PreemptionPolicy, Protection, SchedulerOptions
from tests.scheduler.support.busy import busy_cluster
from tests.scheduler.support.world import FAIR, cohort, pod_set, with_groups
from tests.support import engines

HOUR = 3600
RECLAIMS = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
BORROWS = {**RECLAIMS, "borrowWithinCohort": {"policy": "LowerPriority"}}

either_sharing = pytest.mark.parametrize("options", [SchedulerOptions(), FAIR], ids=["classic", "fair"])


@pytest.fixture(params=[0, 5], ids=["victims stop at once", "victims stop one by one"])
def stop_seconds(request):
    return request.param


def queue(quota, preemption=RECLAIMS, **spec):
    return {"cohortName": "all", "quota": quota, "preemption": preemption, **spec}


@either_sharing
@pytest.mark.parametrize("stream_in", ["owner", "borrower"])
def test_short_protected_jobs_do_not_keep_a_preemptor_waiting_past_the_protected_time(options, stream_in):
    world = busy_cluster(options, owner=queue(2), borrower=queue(0))
    world.change(stream_in, protection=Protection(600, 600))
    world.every(150, lambda name: world.submit(name, stream_in, 1, limit=300))
    world.run(160)
    world.submit("urgent", "owner", 2, limit=60, priority=9)
    assert "urgent" in world.run(160 + 600)


def test_a_job_is_not_evicted_if_it_would_take_its_quota_straight_back(stop_seconds):
    unrelated = queue({"default": {"cpu": {"nominalQuota": 1, "lendingLimit": 0, "borrowingLimit": 0}}})
    world = busy_cluster(FAIR, stop_seconds, a=queue(3), b=queue(1), c=unrelated)
    world.every(600, lambda name: world.submit(name, "c", 1, runs=60))
    for name, size, priority in (("b3", 3, 0), ("b1", 1, 0), ("a4", 4, 9)):
        world.submit(name, name[0], size, runs=HOUR, priority=priority)
    world.run(2 * HOUR)
    assert [world.times("finished", name) for name in ("b3", "b1", "a4")] == [[HOUR], [HOUR], [2 * HOUR]]
    assert world.victims() == []


@pytest.mark.parametrize(("victim", "admitted"), [(4, 4), (3, 3)])
def test_a_partly_admitted_preemptor_evicts_once_and_takes_the_room(stop_seconds, victim, admitted):
    world = busy_cluster(FAIR, stop_seconds, first=queue(2), second=queue(3))
    world.submit("victim", "first", victim)
    world.submit("newcomer", "second", (pod_set({"cpu": 1}, 5, min_count=1),))
    world.run(HOUR)
    assert (world.victims(), set(world.ends)) == (["victim"], {"newcomer"})
    assert world.admits["newcomer"].pod_sets[0].count == admitted


@pytest.mark.parametrize("requests", [{"cpu": 1}, {"cpu": 1, "memory": 0}])
def test_freed_quota_is_held_for_a_preemptor_that_borrows_another_resource(stop_seconds, requests):
    cpus, memory = ({"default": {"cpu": cpu, "memory": 10 - cpu}} for cpu in (10, 0))
    world = busy_cluster(FAIR, stop_seconds, one=queue(cpus), two=queue(memory))
    for name in ("first", "second"):
        world.submit(name, "two", (pod_set(requests),))
    world.submit("large", "one", (pod_set({"cpu": 10, "memory": 10}),))
    world.run(HOUR)
    assert (sorted(world.victims()), set(world.ends)) == (["first", "second"], {"large"})


def test_an_older_victim_does_not_take_the_room_back_when_heads_are_not_sorted_by_priority(stop_seconds):
    options = SchedulerOptions(priority_sorting_within_cohort=False)
    world = busy_cluster(options, stop_seconds, a=queue(0), b=queue(5, BORROWS), c=queue(5))
    world.submit("victim", "a", 4)
    world.submit("first", "b", 4, priority=9)
    world.submit("second", "b", 4, priority=9)
    world.run(HOUR)
    assert (world.victims(), set(world.ends)) == (["victim"], {"first", "second"})


@pytest.mark.parametrize("arrivals", ["spare x y z", "x y z spare", "z y x spare"])
def test_nested_queues_end_with_their_fair_shares_whichever_preempts_first(stop_seconds, arrivals):
    def member(parent, weight=1):
        return queue(0, {"reclaimWithinCohort": "LowerPriority"}, cohortName=parent, fairSharing={"weight": weight})

    cohorts = [cohort("root", with_groups({"quota": 12})), cohort("lab", {"parentName": "root"})]
    queues = {"spare": member("root", 0.5), "x": member("lab"), "y": member("lab"), "z": member("lab", 2)}
    world = busy_cluster(FAIR, stop_seconds, cohorts, **queues)
    for priority, names in ((0, "spare y"), (9, arrivals)):
        for name in names.split():
            for number in range(6):
                world.submit(f"{name}-{priority}-{number}", name, 1, priority=priority)
    world.run(HOUR)
    assert Counter(workload.cluster_queue for workload in world.running()) == {"spare": 4, "x": 2, "y": 2, "z": 4}


@either_sharing
def test_a_job_that_would_restart_at_once_is_not_evicted(options, stop_seconds):
    world = busy_cluster(options, stop_seconds, first=queue(2), second=queue(4))
    world.submit("small", "second", 1, priority=1)
    world.submit("borrower", "first", 4, priority=2)
    world.submit("owner", "second", 4, priority=2)
    world.run(HOUR)
    assert (world.victims(), set(world.ends)) == (["borrower"], {"small", "owner"})


@either_sharing
def test_a_job_within_its_nominal_quota_is_not_evicted_in_place_of_a_protected_borrower(options):
    world = busy_cluster(options, a=queue(2), b=queue(2))
    world.change("a", protection=Protection(from_reclaim=60))
    world.submit("own", "a", 2, priority=9)
    world.run(100)
    world.submit("borrower", "a", 2)
    world.submit("owner", "b", 2)
    assert (world.run(HOUR)["owner"], world.victims()) == (160, ["borrower"])


def test_freed_quota_is_held_for_as_long_as_a_slow_victim_checkpoints():
    world = busy_cluster(SchedulerOptions(), HOUR, a=queue(1, BORROWS), lender=queue(1, preemption={}))
    world.submit("first", "a", 1)
    world.submit("second", "a", 1)
    world.submit("urgent", "a", 2, priority=9)
    world.submit("other", "lender", 1)
    world.run(3 * HOUR)
    assert world.times("started", "urgent") == [2 * HOUR]


@either_sharing
def test_a_hold_covers_what_the_preemptor_needs_after_a_drain(options):
    world = busy_cluster(options, 5, a=queue(2), b=queue(0), leaving=queue(4))
    world.set_queue(replace(world.specs["leaving"], drain=Drain(HOUR)))
    world.submit("first", "a", 1)
    world.submit("second", "a", 1)
    world.submit("other", "b", 1)
    world.submit("urgent", "a", 2, priority=9)
    assert (world.run(100).get("urgent"), sorted(world.victims())) == (10, ["first", "second"])


def test_a_preemptor_starts_in_the_flavor_in_which_it_made_room():
    world = busy_cluster(SchedulerOptions(), 5, a=queue({"first": 2, "second": 2}))
    world.submit("top", "a", 2, limit=5, priority=9)
    world.submit("victim", "a", 2)
    world.submit("urgent", "a", 2, priority=5)
    world.finish("top")
    world.engine.set_workload(world.submitted["victim"])  # It has stopped by the time of the next cycle.
    world.schedule()
    assert (world.flavor("urgent"), world.flavor("victim")) == ("second", "first")


@either_sharing
def test_another_queues_blocked_head_does_not_keep_a_job_from_its_nominal_quota(options):
    blocked = queue(4, {"reclaimWithinCohort": "LowerPriority"}, queueingStrategy="StrictFIFO")
    world = busy_cluster(options, 5, a=queue(4), b=blocked)
    world.submit("borrower", "a", 7, priority=5)
    world.submit("blocked", "b", 6)
    world.submit("urgent", "a", 4, priority=9)
    assert world.run(HOUR).get("urgent") == 5


def preemptor_whose_victim_has_just_stopped():
    """The older head of `rival` wants the same room, and would be served first if it were not held."""
    borrows = Preemption(PreemptionPolicy.LOWER_PRIORITY, PreemptionPolicy.LOWER_PRIORITY, while_borrowing=True)
    engine = engines.engine_of(
        engines.queue("urgent", 0, "all", preemption=borrows),
        engines.queue("lender", 4, "all"),
        engines.queue("victim", 0, "all"),
        engines.queue("rival", 0, "all", strict_fifo=True),
    )
    for at, (key, priority) in enumerate([("victim/job", 0), ("rival/job", 5), ("urgent/job", 5)]):
        engine.set_workload(engines.waiting(key, 4, at, priority))
        engine.decide(at)
    assert engine.workloads.running["victim/job"].evicted
    engine.set_workload(engines.waiting("victim/job", 4))
    return engine


@pytest.mark.parametrize(
    ("edited", "changes", "starts"),
    [
        ("lender", {"weight": 2.0}, "urgent/job"),
        ("urgent", {"weight": 2.0}, "urgent/job"),
        ("urgent", {"active": False}, "rival/job"),
        ("urgent", {"resource_groups": ()}, "rival/job"),
        ("urgent", {"cohort": "elsewhere"}, "rival/job"),
    ],
)
def test_a_hold_outlasts_an_edit_of_the_queues_unless_its_holder_can_no_longer_use_it(edited, changes, starts):
    engine = preemptor_whose_victim_has_just_stopped()
    engine.set_cluster_queue(replace(engine.queues.cluster_queue_spec(edited), **changes))
    engine.decide(4)
    assert list(engine.workloads.running) == [starts]

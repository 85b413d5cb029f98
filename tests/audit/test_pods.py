"""The auditor counts real Pods. Each case plants a way for them to run unbilled, or a lawful likeness of one."""

import random

import pytest

from kueue.api import names
from kueue.audit import ByTime, ByVersion, ManagerSettings
from kueue.objects.builtin import PODS
from kueue.objects.patches import merged
from tests.audit.objects import DELETING, auditor_of, holding, job, pod, queue, terminating, waiting
from tests.audit.test_order import interleaved

RUNNING, STOPPED = job(), job(suspend=True)
COMPLETE = job(conditions=[{"type": "Complete", "status": "True"}])
ADMITTED, PENDING = holding("w", "a", 2, owner=RUNNING), waiting("w", owner=RUNNING)
EVICTED, FINISHED = (holding("w", "a", 2, condition, owner=RUNNING) for condition in ("Evicted", "Finished"))
ORPHANED = merged(ADMITTED, {"metadata": {"ownerReferences": None, "labels": {names.JOB_UID: "Job-j"}}})
ONE_RECLAIMED = merged(ADMITTED, {"status": {"reclaimablePods": [{"name": "main", "count": 1}]}})
P, Q, R = (pod(name, owner=RUNNING) for name in "pqr")
ENDED = pod("p", phase="Failed", owner=RUNNING)
OTHER_JOB = merged(RUNNING, {"metadata": {"uid": "copy"}})
UNNAMED = merged(P, {"metadata": {"annotations": None}})


def at_rest(*objects, now=0, **options):
    found = auditor_of(queue("a", 9), *objects, **options).at_rest(now)
    return [str(each) for each in found if each.invariant != "status"]


def unbilled(charge, count):
    return [f"pods: Workload ns/w {charge}, and has {count} of main running or stopping, such as ns/p"]


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([RUNNING, ADMITTED, P, Q, pod("r", phase="Succeeded"), pod("s", gate=names.ELASTIC_GATE)], []),
        ([pod("p")], unbilled("is gone", 1)),
        ([ORPHANED, pod("p")], []),
        ([ORPHANED], ["owners: Workload ns/w is admitted, and its owner is gone"]),
        ([merged(ADMITTED, DELETING), terminating(P)], []),
        ([COMPLETE, FINISHED, P], unbilled("has finished", 1)),
        ([COMPLETE, ADMITTED, P], []),
        ([STOPPED, PENDING, terminating(P)], unbilled("is charged for 0 Pods", 1)),
        ([STOPPED, PENDING, pod("p", gate=names.TOPOLOGY_GATE)], unbilled("is charged for 0 Pods", 1)),
        ([STOPPED, PENDING, terminating(P, grace_period=0), terminating(pod("q", nodeName=None))], []),
        ([STOPPED, PENDING, pod("p", owner=OTHER_JOB)], []),
        (
            [STOPPED, merged(PENDING, {"metadata": {"labels": {names.JOB_UID: "Job-j"}}}), UNNAMED],
            unbilled("is charged for 0 Pods", 1),
        ),
    ],
)
def test_every_pod_that_can_use_a_node_is_covered_by_a_charge(objects, expected):
    assert at_rest(*objects) == expected


@pytest.mark.parametrize(
    ("past_grace_period", "may_release", "may_keep"), [(-30, 0, 1), (59, 0, 1), (60, 1, 1), (120, 1, 1), (121, 1, 0)]
)
def test_a_pod_on_a_dead_node_is_charged_for_one_to_two_minutes_past_its_grace_period(
    past_grace_period, may_release, may_keep
):
    stuck, now = terminating(P, grace_period=30), 30 + past_grace_period
    assert (at_rest(STOPPED, PENDING, stuck, now=now) == []) == may_release
    assert (at_rest(STOPPED, EVICTED, stuck, now=now) == []) == may_keep


def container(cpu, **fields):
    return {"resources": {"requests": {"cpu": cpu}}, **fields}


@pytest.mark.parametrize(
    ("spec", "requested"),
    [
        ({"containers": [container("1"), container("1")], "initContainers": [container("2")]}, None),
        ({"containers": [container("1"), container("1100m")]}, "2100m"),
        ({"initContainers": [container("3")]}, "3"),
        ({"initContainers": [container("2", restartPolicy="Always")]}, "3"),
        ({"initContainers": [container("1", restartPolicy="Always"), container("3")]}, "4"),
        ({"overhead": {"cpu": "2"}}, "3"),
        (container("5"), "5"),
        ({"containers": [{"resources": {"requests": {"example.com/excluded": "9"}}}]}, None),
    ],
)
def test_pods_that_request_more_than_was_charged_are_named(spec, requested):
    objects = RUNNING, ADMITTED, pod("p", **spec)
    problem = f"requests: Workload ns/w was admitted with 2 cpu for main, and those Pods request {requested}"
    assert list(map(str, auditor_of(*objects).surplus(0))) == ([problem] if requested else [])
    assert auditor_of(*objects, settings=ManagerSettings(transformed_resources=frozenset({"cpu"}))).surplus(0) == []


def accepted_usages(*objects, now=0, **options):
    """Return the amounts of CPU, up to 5, that the auditor accepts in the ClusterQueue's status."""

    def is_accepted(total):
        usage = [{"name": "f", "resources": [{"name": "cpu", "total": str(total)}]}]
        status = {"reservingWorkloads": 1, "admittedWorkloads": 1, "flavorsReservation": usage, "flavorsUsage": usage}
        return not auditor_of(merged(queue("a", 2), {"status": status}), RUNNING, *objects, **options).at_rest(now)

    return list(filter(is_accepted, range(6)))


@pytest.mark.parametrize(
    ("objects", "now", "accepted"),
    [
        ([ADMITTED, P], 0, [2]),
        ([ADMITTED, P, Q, R], 0, [3]),
        ([ONE_RECLAIMED, P, Q], 0, [2]),
        ([ADMITTED, P, pod("q", containers=[container("1"), container("2")])], 0, [4]),
        ([ADMITTED, P, Q, terminating(R)], 89, [3]),
        ([ADMITTED, P, Q, terminating(R)], 120, [2, 3]),
        ([ADMITTED, P, Q, terminating(R)], 151, [2]),
    ],
)
def test_a_queues_usage_must_include_what_pods_use_beyond_their_admission(objects, now, accepted):
    assert accepted_usages(*objects, now=now) == accepted


def test_a_transformed_resource_has_only_a_lower_bound():
    settings = ManagerSettings(transformed_resources=frozenset({"cpu"}))
    assert accepted_usages(ADMITTED, P, Q, R, settings=settings) == [3, 4, 5]


def test_surplus_pods_are_named():
    found = auditor_of(RUNNING, ADMITTED, P, Q, terminating(R)).surplus(0)
    assert list(map(str, found)) == unbilled("is charged for 2 Pods", 3)


def had(charged, version, count, name="p"):
    counts = f"was charged for {charged} Pods at version {version}, and had {count} of main running or stopping"
    return [f"pods: Workload ns/w {counts}, such as ns/{name}"]


STARTED = [ADMITTED, RUNNING, P]
STOPPING = terminating(P, grace_period=10**6)


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ([*STARTED, EVICTED, STOPPED, STOPPING, ENDED, PENDING], []),
        ([*STARTED, EVICTED, STOPPED, STOPPING, PENDING, ENDED], had(0, 7, 1)),
        ([*STARTED, COMPLETE, FINISHED, ENDED], had(0, 5, 1)),
        ([*STARTED, Q, ENDED, ONE_RECLAIMED], []),
        ([*STARTED, Q, ONE_RECLAIMED, ENDED], had(1, 5, 2, "q")),
        pytest.param([*STARTED, Q, STOPPING, R, ENDED], [], id="a replacement is a surplus"),
        ([*STARTED, Q, STOPPING, ONE_RECLAIMED, ENDED], had(1, 6, 2, "q")),
        ([*STARTED, Q, R, ENDED], had(2, 5, 3, "r")),
        ([pod("p"), ADMITTED], had(0, 1, 1)),
        pytest.param([ADMITTED, RUNNING, STOPPED, P, PENDING, ENDED], [], id="created after its job was stopped"),
    ],
)
def test_a_pod_that_is_unbilled_for_one_version_is_seen_however_the_watches_interleave(history, expected):
    for seed in range(20):
        auditor = auditor_of(queue("a", 2), STOPPED, PENDING, order=ByVersion())
        for minutes, obj in enumerate(interleaved([*history, pod("stamp", phase="Failed")], random.Random(seed))):
            auditor.observe(obj, 60 * minutes)
            assert set(map(str, auditor.ever())) <= set(expected)
        assert list(map(str, auditor.ever())) == expected


@pytest.mark.parametrize(("released_at", "is_fault"), [(89, True), (90, False)])
def test_a_history_may_stop_charging_a_pod_on_a_dead_node(released_at, is_fault):
    auditor = auditor_of(queue("a", 2), STOPPED, EVICTED, terminating(P, grace_period=30), order=ByTime(skew=0))
    auditor.observe(PENDING, released_at)
    assert bool(auditor.ever()) == is_fault


def test_a_pod_that_went_during_a_gap_of_its_watch_is_not_taken_to_have_outlived_its_charge():
    auditor = auditor_of(queue("a", 2), STOPPED, EVICTED, P, order=ByTime(skew=0))
    auditor.observe(PENDING, 5)
    auditor.relist(PODS, [], 9)
    assert auditor.ever() == []

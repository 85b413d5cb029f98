"""How the picture counts a slice that builds on another."""

import pytest

from kueue.api import names
from kueue.cluster import verdicts
from kueue.lifecycle import transitions
from kueue.objects import builtin
from tests.support import builders as b
from tests.support.pictures import NOON, FedPicture


def a_slice(name, count, replaces=None, job="1", **options):
    workload = b.workload(name, count=count, labels={names.JOB_UID: job}, **options)
    workload["metadata"]["annotations"] = {names.SLICE_REPLACEMENT_FOR: f"team/{replaces}"} if replaces else {}
    return workload


def admissions(picture, now=NOON):
    picture.decide(now, 10, 10)
    return [verdicts.reservation(picture, each.decision, now).after for each in picture.ledger.admissions.values()]


def used(picture):
    return sum(amount for each in picture.engine.reserved_in("q") for amount in each.usage.values()) // 1000


@pytest.fixture
def picture():
    """A quota of 5, of which the slice `old` holds 3."""
    picture = FedPicture()
    picture.put(b.flavor("f"), b.cluster_queue("q", {"f": {"cpu": 5}}), b.local_queue("main", "q"), a_slice("old", 3))
    picture.put(*admissions(picture))
    return picture


def finish_old(picture):
    picture.put(transitions.finish(picture.workload("team/old"), "WorkloadSliceReplaced", "", NOON).after)


def test_the_two_slices_never_count_for_more_or_less_than_the_new_one(picture):
    picture.put(a_slice("new", 5, "old"))
    (new,) = admissions(picture, NOON + 60)
    assert used(picture) == 5
    assert new["status"]["admission"]["podSetAssignments"][0]["resourceUsage"] == {"cpu": "5"}
    assert new["status"]["accumulatedPastExecutionTimeSeconds"] == 60
    picture.put(new)
    assert used(picture) == 5
    finish_old(picture)
    assert used(picture) == 5


def test_a_difference_is_not_written_once_the_old_slice_has_lost_its_quota(picture):
    picture.put(a_slice("new", 5, "old"))
    (decision,) = picture.decide(NOON, 10, 10).decisions
    finish_old(picture)
    assert verdicts.reservation(picture, picture.ledger.admissions[decision.key].decision, NOON) is None


@pytest.mark.parametrize(
    "new",
    [
        a_slice("new", 6, "old"),
        a_slice("new", 4, "old", job="2"),
        a_slice("new", 3, "old", cpu=2),
        a_slice("new", 4, "new"),
    ],
    ids=["too large", "of another job", "with other Pods", "its own predecessor"],
)
def test_no_slice_gets_quota_that_its_predecessor_does_not_hold(picture, new):
    picture.put(new)
    assert admissions(picture) == []


def test_a_job_does_not_grow_once_a_limit_range_has_made_its_pods_dearer():
    picture, limits = FedPicture(), b.make(builtin.LIMIT_RANGES, "l")
    picture.put(b.flavor("f"), b.cluster_queue("q", {"f": {"cpu": 5}}), b.local_queue("main", "q"))
    for cpu, workload in (("1", a_slice("old", 3, requests={})), ("2", a_slice("new", 4, "old", requests={}))):
        picture.put(limits | {"spec": {"limits": [{"type": "Container", "defaultRequest": {"cpu": cpu}}]}}, workload)
        picture.put(*admissions(picture))
    assert used(picture) == 3

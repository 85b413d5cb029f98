"""What counts against quota between a decision and the sight of its write."""

import pytest

from kueue.cluster import verdicts
from kueue.objects.builtin import LIMIT_RANGES
from kueue.scheduler.decisions import Admit
from kueue.scheduler.facts import Reserved
from tests.support import builders as b
from tests.support.pictures import NOON, FedPicture

QUEUE = b.cluster_queue("q", {"f": {"cpu": 2}}, preemption={"withinClusterQueue": "LowerPriority"})
FIRST = b.workload("first", cpu=2, priority=1)


def admitted(picture):
    return [each.key for each in picture.decide(NOON, 99, 99).decisions if isinstance(each, Admit)]


@pytest.fixture
def picture():
    """`first` has been given all of the quota, but that is not written yet, and `second` waits."""
    picture = FedPicture()
    picture.put(b.flavor("f"), QUEUE, b.local_queue("main", "q"), FIRST, b.workload("second", cpu=2))
    assert admitted(picture) == ["team/first"]
    return picture


def test_an_unwritten_admission_outlasts_changes_that_do_not_concern_it(picture):
    picture.put(FIRST | {"metadata": {"name": "first", "labels": {"new": "label"}}})
    picture.put(b.make(LIMIT_RANGES, "r", spec={"limits": [{"type": "Container", "default": {"memory": "1Gi"}}]}))
    assert admitted(picture) == []
    assert list(picture.ledger.admissions) == ["team/first"]


def test_it_is_forgotten_when_the_workload_asks_for_something_else(picture):
    picture.put(b.workload("first", cpu=3, priority=1))
    assert admitted(picture) == ["team/second"]
    assert list(picture.ledger.admissions) == ["team/second"]


def test_a_rollback_gives_the_quota_to_the_next_and_parks_the_workload(picture):
    picture.roll_back("team/first", "refused")
    assert admitted(picture) == ["team/second"]
    assert picture.engine.why("team/first").message == "refused"


def test_a_deleted_queue_is_reported_as_changed_when_its_last_admission_comes_to_nothing(picture):
    picture.drop(b.local_queue("main", "q"))
    picture.put(QUEUE | {"metadata": {"name": "q", "deletionTimestamp": "2026-01-01T00:00:00Z"}})
    picture.engine.take_changed()
    picture.roll_back("team/first", "refused")
    assert picture.engine.take_changed().cluster_queues == {"q"}
    assert picture.engine.reserved_in("q") == []


def test_a_victim_stays_evicted_while_its_own_admission_is_still_being_written(picture):
    picture.put(b.workload("urgent", cpu=2, priority=9))
    assert admitted(picture) == []
    picture.put(verdicts.reservation(picture, picture.ledger.admissions["team/first"].decision, NOON).after)
    fact = picture.engine.workload("team/first")
    assert (type(fact), fact.evicted, fact.preemptor_uid) == (Reserved, True, "team/urgent")
    picture.put(verdicts.preemption(picture, "team/first", NOON).after)
    assert (picture.ledger.admissions, picture.ledger.preemptions) == ({}, {})
    assert picture.engine.workload("team/first").preemptor_uid == "team/urgent"


@pytest.mark.parametrize(
    "spec",
    [
        {"containers": "none"},
        {"containers": [{"resources": {"requests": {"cpu": "lots"}}}]},
        {"nodeSelector": {"a": []}},
    ],
)
def test_an_unreadable_workload_waits_with_the_reason_and_stalls_no_other(picture, spec):
    picture.drop(FIRST)
    picture.put(b.workload("odd", priority=9, podSets=[{"name": "main", "template": {"spec": spec}}]))
    assert admitted(picture) == ["team/second"]
    assert "cannot be read" in picture.engine.why("team/odd").message

"""What counts against quota between a decision and the sight of its write."""

import pytest

from kueue.objects.builtin import LIMIT_RANGES
from kueue.scheduler.model.decisions import Admit
from kueue.scheduler.model.inputs import ReservedWorkload
from kueue.state import decision_writes
from tests.support import builders as b
from tests.support.states import NOON, FedClusterState

QUEUE = b.cluster_queue("q", {"f": {"cpu": 2}}, preemption={"withinClusterQueue": "LowerPriority"})
FIRST = b.workload("first", cpu=2, priority=1)


def admitted(state):
    return [each.key for each in state.decide(NOON, 99, 99).decisions if isinstance(each, Admit)]


@pytest.fixture
def state():
    """`first` has been given all of the quota, but that is not written yet, and `second` waits."""
    state = FedClusterState()
    state.put(b.flavor("f"), QUEUE, b.local_queue("main", "q"), FIRST, b.workload("second", cpu=2))
    assert admitted(state) == ["team/first"]
    return state


def test_an_unwritten_admission_outlasts_changes_that_do_not_concern_it(state):
    state.put(FIRST | {"metadata": {"name": "first", "labels": {"new": "label"}}})
    state.put(b.make(LIMIT_RANGES, "r", spec={"limits": [{"type": "Container", "default": {"memory": "1Gi"}}]}))
    assert admitted(state) == []
    assert list(state.assumed.admissions) == ["team/first"]


def test_it_is_forgotten_when_the_workload_asks_for_something_else(state):
    state.put(b.workload("first", cpu=3, priority=1))
    assert admitted(state) == ["team/second"]
    assert list(state.assumed.admissions) == ["team/second"]


def test_a_rollback_gives_the_quota_to_the_next_and_makes_the_workload_inadmissible(state):
    state.roll_back("team/first", "refused")
    assert admitted(state) == ["team/second"]
    assert state.engine.workloads.why("team/first").message == "refused"


def test_a_deleted_queue_is_reported_as_changed_when_its_last_admission_comes_to_nothing(state):
    state.drop(b.local_queue("main", "q"))
    state.put(QUEUE | {"metadata": {"name": "q", "deletionTimestamp": "2026-01-01T00:00:00Z"}})
    state.engine.queues.take_changed()
    state.roll_back("team/first", "refused")
    assert state.engine.queues.take_changed().cluster_queues == {"q"}
    assert state.engine.workloads.running_in("q") == []


def test_a_victim_stays_evicted_while_its_own_admission_is_still_being_written(state):
    state.put(b.workload("urgent", cpu=2, priority=9))
    assert admitted(state) == []
    state.put(decision_writes.reservation(state, state.assumed.admissions["team/first"].decision, NOON).after)
    known = state.engine.workloads.get("team/first")
    assert (type(known), known.evicted, known.preemptor_uid) == (ReservedWorkload, True, "team/urgent")
    state.put(decision_writes.preemption(state, "team/first", NOON).after)
    assert (state.assumed.admissions, state.assumed.preemptions) == ({}, {})
    assert state.engine.workloads.get("team/first").preemptor_uid == "team/urgent"


@pytest.mark.parametrize(
    "spec",
    [
        {"containers": "none"},
        {"containers": [{"resources": {"requests": {"cpu": "lots"}}}]},
        {"nodeSelector": {"a": []}},
    ],
)
def test_an_unreadable_workload_waits_with_the_reason_and_stalls_no_other(state, spec):
    state.drop(FIRST)
    state.put(b.workload("odd", priority=9, podSets=[{"name": "main", "template": {"spec": spec}}]))
    assert admitted(state) == ["team/second"]
    assert "cannot be read" in state.engine.workloads.why("team/odd").message

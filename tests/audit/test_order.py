"""In order of version, the verdict on a history is the same however the watches interleave, and however late."""

import random

import pytest

from kueue.api.resources import WORKLOADS
from kueue.audit import ByVersion
from kueue.objects.builtin import JOBS
from kueue.objects.patches import merged
from tests.audit.objects import auditor_of, cohort, holding, job, queue, stored, waiting
from tests.support import builders

RUNNING, STOPPED = job(), job(suspend=True)
ADMITTED, PENDING = holding("w", owner=RUNNING), waiting("w", owner=RUNNING)
STAMPS = [queue("other", 0), cohort("other"), waiting("other"), stored(builders.job("other", suspend=True))]


def at_version(version, obj):
    return merged(obj, {"metadata": {"resourceVersion": str(version)}})


def new_auditor(lag=5):
    return auditor_of(queue("a", 1), STOPPED, PENDING, lag=lag, order=ByVersion())


def interleaved(history, chance):
    """Each kind keeps its own order."""
    events = [at_version(version, obj) for version, obj in enumerate([*history, *STAMPS], 1)]
    watches = {}
    for kind in chance.sample([obj["kind"] for obj in events], len(events)):
        yield next(watches.setdefault(kind, iter([obj for obj in events if obj["kind"] == kind])))


UNADMITTED = "pods: Job ns/j was let run at version {} with no admission"
OVER = "limits: Workload ns/x was admitted, and so ClusterQueue a uses 2 cpu in flavor f, above its limit of 1"


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ([ADMITTED, RUNNING, STOPPED, PENDING, ADMITTED, RUNNING], []),
        ([RUNNING, STOPPED], [UNADMITTED.format(1)]),
        ([RUNNING, ADMITTED], [UNADMITTED.format(1)]),
        ([ADMITTED, RUNNING, PENDING, STOPPED], [UNADMITTED.format(3)]),
        ([ADMITTED, RUNNING, PENDING, ADMITTED], [UNADMITTED.format(3)]),
        ([ADMITTED, queue("a", 2), holding("x")], []),
        ([ADMITTED, holding("x"), queue("a", 2)], [OVER]),
        ([ADMITTED, holding("x"), waiting("x")], [OVER]),
    ],
)
def test_a_fault_that_lasts_one_version_is_seen_and_nothing_else_is_ever_reported(history, expected):
    for seed in range(20):
        auditor = new_auditor()
        for minutes, obj in enumerate(interleaved(history, random.Random(seed))):
            auditor.observe(obj, 60 * minutes)
            assert set(map(str, auditor.ever())) <= set(expected)
        assert list(map(str, auditor.ever())) == expected


@pytest.mark.parametrize(("admitted_at", "fits"), [(14, True), (16, False)])
def test_a_limit_that_was_cut_serves_for_the_lag_however_late_the_admission_is_heard_of(admitted_at, fits):
    auditor = new_auditor()
    auditor.observe(at_version(1, queue("a", 0)), 10)
    auditor.observe(at_version(3, RUNNING), admitted_at)
    auditor.observe(at_version(2, ADMITTED), 100)
    for version, obj in enumerate(STAMPS, 4):
        auditor.observe(at_version(version, obj), 100)
    assert (auditor.ever() == []) == fits


def test_only_what_a_gap_of_a_watch_may_have_hidden_is_forgiven():
    auditor = new_auditor()
    auditor.observe(at_version(1, RUNNING), 1)
    auditor.observe(at_version(2, STOPPED), 1)
    auditor.relist(WORKLOADS, [ADMITTED], 2, "3")
    auditor.observe(at_version(4, RUNNING), 3)
    auditor.observe(at_version(6, PENDING), 3)
    auditor.relist(JOBS, [STOPPED], 4, "7")
    assert auditor.ever() == []
    auditor.observe(at_version(8, RUNNING), 5)
    auditor.observe(at_version(9, ADMITTED), 5)
    assert list(map(str, auditor.ever())) == [UNADMITTED.format(8)]


def test_an_admission_that_is_heard_of_late_is_not_laid_to_a_later_restart():
    auditor = new_auditor()
    auditor.observe(at_version(2, RUNNING), 10)
    auditor.observe(at_version(1, ADMITTED), 30)
    assert auditor.unprompted(5, "restart")
    assert not auditor.unprompted(20, "restart")

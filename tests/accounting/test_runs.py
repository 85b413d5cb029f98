import base64
import gzip
import random

import orjson
import pytest

from kueue.accounting import journal as journal_module
from kueue.accounting.checkpoint import Checkpoint
from kueue.accounting.journal import Journal
from kueue.accounting.open_run import OpenRun
from kueue.accounting.pages import RUNS_IN_A_PAGE, Page, PageError, extended
from kueue.accounting.record import Record
from kueue.accounting.run import Held, RunPreemptor, is_last_run
from kueue.analysis.usage import Sums, describe, past_runs
from kueue.api import names
from kueue.lifecycle.workload import Workload
from kueue.objects.times import format_time
from kueue.scheduler.model.inputs import Quota
from tests.support import builders as b
from tests.support.runs import run
from tests.support.states import FedClusterState

CPU = ("spot", "cpu")


def quotas(_queue):
    return {CPU: Quota(4000)}


def workload(name="a", cpus=1, *, start=None, done=0, uid=None, **conditions):
    """`cpus` Pods of one CPU. A condition is (status, reason, time)."""
    obj = b.workload(name, count=cpus, namespace="team")
    obj["metadata"] |= {
        "uid": uid or name,
        "creationTimestamp": format_time(0),
        "annotations": {names.SUBMITTER: "ada"},
    }
    status = obj["status"] = {"reclaimablePods": [{"name": "main", "count": done}] if done else []}
    if start is not None:
        conditions = {"QuotaReserved": (True, "QuotaReserved", start), **conditions}
        given = {"name": "main", "count": cpus, "flavors": {"cpu": "spot"}, "resourceUsage": {"cpu": str(cpus)}}
        status["admission"] = {"clusterQueue": "shared", "podSetAssignments": [given]}
    status["conditions"] = [
        {"type": kind, "status": str(holds), "reason": reason, "lastTransitionTime": format_time(at)}
        for kind, (holds, reason, at) in conditions.items()
    ]
    return obj


def lived(*states):
    """The journal after one Workload has passed through these (time, object) states."""
    journal, old = Journal(quotas), None
    journal.settle()
    for now, new in states:
        journal.observe("team/a", old, new, now)
        old = new
    return journal


RUNS = (10, workload(start=10))
SUCCEEDED = (71, workload(start=10, Finished=(True, "Succeeded", 70)))
PREEMPTED = (30, workload(start=10, Evicted=(True, "Preempted", 30)))
RELEASED = (35, workload(QuotaReserved=(False, "Pending", 35), Evicted=(True, "Preempted", 30)))


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ([(0, workload()), (5, None)], []),
        ([RUNS, SUCCEEDED, SUCCEEDED, (99, None)], [(10, 70, "Succeeded", False)]),
        ([(0, workload()), SUCCEEDED], [(10, 70, "Succeeded", False)]),
        ([RUNS, (50, None)], [(10, 50, "Deleted", False)]),
        ([RUNS, (50, workload(start=10, Finished=(True, "OwnerNotFound", 50)))], [(10, 50, "Deleted", False)]),
        ([RUNS, (50, workload(uid="namesake"))], [(10, 50, "Deleted", False)]),
        ([RUNS, PREEMPTED], []),
        ([RUNS, PREEMPTED, RELEASED], [(10, 35, "Preempted", True)]),
        ([RUNS, (60, workload(start=60)), (80, None)], [(10, 60, "Evicted", True), (60, 80, "Deleted", False)]),
    ],
)
def test_a_run_lasts_as_long_as_its_hold_on_quota(states, expected):
    runs = lived(*states).unstored.values()
    assert [(each.start, each.end, each.cause, each.evicted) for each in runs] == expected
    assert {(each.user, each.local_queue, each.cluster_queue) for each in runs} <= {("ada", "main", "shared")}


def test_quota_that_finished_pods_give_back_is_not_charged():
    journal = lived((0, workload(cpus=4, start=0)), (10, workload(cpus=4, start=0, done=3)), (40, None))
    [ended] = journal.unstored.values()
    assert ended.held == (Held(*CPU, 4000, 0, 1750),)
    assert journal.meters["shared"][CPU].at(1000) == 4000 * 10 + 1000 * 30


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 1, 2)])
def test_borrowing_is_laid_to_the_runs_that_started_last_in_whichever_order_they_are_listed(order):
    journal = Journal(quotas)
    for start in order:
        journal.observe(f"team/{start}", None, workload(str(start), cpus=3, start=start), 9)
    journal.settle()
    assert {each.start: each.held[0].borrowed for each in journal.running(9)} == {1: 0, 2: 2000, 3: 3000}


@pytest.mark.parametrize("cohort", [{}, {"cohortName": "all"}])
@pytest.mark.parametrize("first_is", ["deactivated", "replaced"])
def test_quota_that_is_handed_on_before_its_run_ends_is_not_borrowed(cohort, first_is):
    state = FedClusterState()
    state.put(b.flavor("spot"), b.cluster_queue("shared", {"spot": {"cpu": 4}}, **cohort))
    first, second = workload("a", cpus=4, start=1), workload("b", cpus=4, start=9)
    if first_is == "deactivated":
        first["spec"]["active"] = False
    else:
        second["metadata"]["annotations"][names.SLICE_REPLACEMENT_FOR] = "team/a"
    for key, obj in (("team/a", first), ("team/b", second)):
        state.put(obj)
        state.runs.journal.observe(key, None, obj, 9)
    assert [each.held[0].borrowed for each in state.runs.journal.running(9)] == [0, 0]


@pytest.mark.parametrize(("cohort", "borrowed"), [({}, 0), ({"cohortName": "all"}, 2000)])
def test_a_queue_that_is_over_its_quota_borrows_only_if_it_has_a_cohort(cohort, borrowed):
    state = FedClusterState()
    state.put(b.cluster_queue("shared", {"spot": {"cpu": 4}}, **cohort))
    state.runs.journal.observe("team/a", None, workload(cpus=6, start=1), 9)
    state.runs.journal.settle()
    assert [each.held[0].borrowed for each in state.runs.journal.running(9)] == [borrowed]


def saved_by(journal, now):
    stored = Checkpoint.read(Checkpoint.of(journal.open_runs(), now).content())
    return {each.run.id: each for each in stored.open_runs()}


@pytest.mark.parametrize("ends_before_the_checkpoint_is_read", [False, True])
def test_a_restart_changes_neither_what_a_run_gave_back_nor_what_it_borrowed(ends_before_the_checkpoint_is_read):
    shrunk = workload(cpus=4, start=0, done=3)
    before = Journal(quotas)
    before.settle()
    before.observe("team/other", None, workload("other", cpus=2, start=0), 0)
    before.observe("team/a", None, workload(cpus=4, start=0), 0)
    before.observe("team/a", None, shrunk, 10)

    after = Journal(quotas)
    after.observe("team/a", None, shrunk, 30)
    after.settle()
    steps = [lambda: after.resume(saved_by(before, 20)), lambda: after.observe("team/a", shrunk, None, 40)]
    for step in reversed(steps) if ends_before_the_checkpoint_is_read else steps:
        step()
    assert [each.held for each in after.unstored.values()] == [(Held(*CPU, 4000, 2000, 1750),)]


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (None, (50, "Deleted", False)),
        (workload(uid="namesake", start=70), (50, "Deleted", False)),
        (RELEASED[1], (35, "Preempted", True)),
        (workload(start=45), (45, "Evicted", True)),
        (workload(start=10, Finished=(True, "Succeeded", 40)), (40, "Succeeded", False)),
    ],
)
def test_a_run_whose_end_nobody_stored_is_recovered_from_the_checkpoint(found, expected):
    [saved], journal = saved_by(lived(RUNS), 20).values(), Journal(quotas)
    journal.recover_lost(saved, found and Workload(found), last_watched=50)
    assert [(each.start, each.end, each.cause, each.evicted) for each in journal.unstored.values()] == [(10, *expected)]


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ([RUNS, SUCCEEDED], True),
        ([RUNS, PREEMPTED, RELEASED], False),
        ([(5, workload(start=5, Finished=(True, "Succeeded", 70)))], False),
        ([(71, workload(uid="namesake", start=10, Finished=(True, "Succeeded", 70)))], False),
    ],
)
def test_a_stored_run_stands_for_a_finished_workload_only_if_it_was_its_last(states, expected):
    [stored] = lived(*states).unstored.values()
    assert is_last_run(stored, Workload(SUCCEEDED[1])) is expected


def test_a_checkpoint_of_too_many_runs_keeps_the_oldest_and_fits_in_a_config_map():
    noise = random.Random(1)
    runs = [OpenRun(run(n, start=5000 - n, user=noise.randbytes(256).hex())) for n in range(5000)]
    checkpoint = Checkpoint.of(runs, 0)
    starts = [each.run.start for each in checkpoint.open_runs()]
    assert 2000 < len(starts) < 5000 and starts == list(range(1, len(starts) + 1))
    assert len(base64.b64decode(checkpoint.body)) < 2**20


def test_runs_that_cannot_be_stored_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(journal_module, "MOST_UNSTORED", 2)
    journal = lived(*((start, workload(start=start)) for start in range(1, 6)))
    assert [each.start for each in journal.unstored.values()] == [4]
    assert [each.start for page in journal.backlog for each in page.runs()] == [1, 2, 3]

    monkeypatch.setattr(journal_module, "MOST_BACKLOG_BYTES", len(journal.backlog[0].body) * 3 // 2)
    journal = lived(*((start, workload(start=start)) for start in range(1, 9)))
    assert [each.start for page in journal.backlog for each in page.runs()] == [4, 5, 6]


def test_version_1_of_the_format_stays_readable():
    line = (
        b'["uid-0","team","job-a0-12345","Job/a0","ada","main","shared",0,1,1000,1000,1060,"Succeeded",false,'
        b'[["spot","cpu",2000,1000,2000]]]\n'
    )
    body = base64.b64encode(gzip.compress(b"not a run\n" + line)).decode()
    data = {"format": "1", "number": "1", "firstEnd": "1060", "lastEnd": "1060"}
    assert list(Page.read({"data": data, "binaryData": {"runs.jsonl.gz": body}}).runs()) == [run(cpus=2, borrowed=1)]
    written = extended(None, [run(cpus=2, borrowed=1)])[0]
    assert (written.lines(), written.content()["data"]) == ([line.strip()], data)


@pytest.mark.parametrize(("change", "complaint"), [({"format": "2"}, "format is '2'"), ({"number": "x"}, "damaged")])
def test_a_page_of_another_format_or_a_damaged_one_is_refused(change, complaint):
    content = extended(None, [run()])[0].content()
    with pytest.raises(PageError, match=complaint):
        Page.read(content | {"data": content["data"] | change})


def test_a_page_fits_in_a_config_map_whatever_the_names():
    noise = random.Random(1)
    runs = [run(n, user=noise.randbytes(128).hex(), job=noise.randbytes(128).hex()) for n in range(RUNS_IN_A_PAGE)]
    page, taken = extended(None, runs)
    assert 0 < taken < RUNS_IN_A_PAGE
    assert len(base64.b64decode(page.body)) < 2**20
    assert extended(page, runs[taken:])[0].number == 2


def test_an_amount_past_64_bits_is_kept():
    [stored] = extended(None, [run(cpus=2**70)])[0].runs()
    assert describe(stored)["resources"][0]["resourceSeconds"] == pytest.approx(2**70 * 60)


def test_a_run_that_is_both_stored_and_thought_unstored_counts_once():
    record = Record(quotas)
    record.pages["page"] = extended(None, [run(1), run(2)])[0]
    record.journal.unstored = {each.identity: each for each in (run(2, seconds=61), run(3))}
    assert [each.uid for _, runs in record.parts(0, 0) for each in runs] == ["uid-1", "uid-2", "uid-3"]
    assert [each.uid for each in record.latest()] == ["uid-1", "uid-2", "uid-3"]


def test_a_run_is_not_mistaken_for_a_stored_one_that_began_and_ended_in_its_first_second():
    at_once = (10, workload(QuotaReserved=(False, "Pending", 10), Evicted=(True, "Preempted", 10)))
    brief, long = (lived(RUNS, ending).unstored for ending in (at_once, RELEASED))
    page, _ = extended(None, list(brief.values()))
    for stored in page.runs():  # The storage forgets each unstored run that it finds in a page.
        long.pop(stored.identity, None)
    assert [(each.start, each.end) for each in long.values()] == [(10, 35)]


def test_replicas_agree_on_a_deleted_run_whatever_their_clocks_say():
    assert lived(RUNS, (10, None)).unstored.keys() == lived(RUNS, (12, None)).unstored.keys()


def test_forecasts_learn_only_from_runs_that_came_to_their_own_end():
    record = Record(quotas)
    record.pages["page"] = extended(None, [run(1), run(2, cause="Preempted"), run(3, cause="Deleted")])[0]
    assert list(past_runs(record)) == [("team/main", "job-a1-12345", 60)]


def test_only_the_part_of_a_run_within_the_period_counts():
    sums = Sums(100, 200)
    for start, seconds in ((0, 50), (50, 60), (120, 20), (190, 100), (200, 5)):
        sums.add(run(start=start, seconds=seconds, cpus=2, borrowed=1, evicted=True), ())
    [entry] = sums.entries(())
    assert [entry[name] for name in ("runs", "evictions", "resourceSeconds", "borrowedSeconds")] == [3, 2, 80, 40]


def preempted_by(uid, **workload_fields):
    obj = workload(**workload_fields, Evicted=(True, "Preempted", 30), Preempted=(True, "InClusterQueue", 30))
    obj["status"]["conditions"][-1]["message"] = f"Preempted to accommodate a workload (UID: {uid}, JobUID: UNKNOWN)"
    return obj


def test_each_preempted_run_records_its_own_preemptor_even_if_that_is_deleted_before_the_run_ends():
    first, second = (RunPreemptor("other", f"job-{name}-1a2b3", f"Job/{name}", "alan", "theirs") for name in "xy")
    journal, old, known = Journal(quotas), None, {}
    journal.find_preemptor = known.get
    journal.settle()
    for now, preemptors, new in (
        (10, {}, workload(start=10)),
        (30, {"x": first}, preempted_by("x", start=10)),
        (35, {}, preempted_by("x", QuotaReserved=(False, "Pending", 35))),
        (40, {}, workload(start=40)),
        (50, {"y": second}, preempted_by("y", QuotaReserved=(False, "Pending", 50))),
        (60, {}, workload(start=60)),
        (65, {"y": second}, preempted_by("y", start=60)),
        (71, {}, workload(start=60, Finished=(True, "Succeeded", 70))),
    ):
        known.clear()
        known.update(preemptors)
        journal.observe("team/a", old, new, now)
        old = new
    page, _ = extended(None, list(journal.unstored.values()))
    assert [each.preemptor for each in page.runs()] == [first, second, None]
    assert [len(orjson.loads(each.partition(b"\n")[0])) for each in page.lines()] == [15] * 3  # As 0.1.0 reads it.

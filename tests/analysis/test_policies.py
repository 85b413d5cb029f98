"""Backfill, protection, budgets, drains and limited classes in forecasts, plans and explanations."""

import pytest

from kueue.analysis.budget_status import budget_statuses, count_new_budgets
from kueue.analysis.explain.explanation import explain
from kueue.analysis.forecast.run_times import RunTimes
from kueue.analysis.forecast.start_times import NOT_BY_WAITING, forecast
from kueue.api import names
from kueue.lifecycle.workload import BY_PODS_READY_TIMEOUT, EVICTED
from kueue.objects.conditions import set_condition
from kueue.objects.times import format_time
from tests.analysis.test_plan import PREEMPTS, keys, planned, queue, stage
from tests.support.builders import annotated, cluster_queue, flavor, job, local_queue, priority_class, workload
from tests.support.schemas import conforms
from tests.support.states import NOON
from tests.support.time_windows import time_window
from tools.reply_schemas import schema_of

HOUR = 3600
MIDNIGHT = NOON + 16 * HOUR  # NOON is 08:00 in UTC.
STRICT = queue(queueingStrategy="StrictFIFO")
ONE_HOUR_A_DAY = {names.BUDGET: "cpu=1", names.BUDGET_PERIOD: "day"}


def lasting(name, seconds, **spec):
    return workload(name, maximumExecutionTimeSeconds=seconds, **spec)


def drain(obj, seconds, **more):
    return annotated(obj, {names.DRAIN_BY: format_time(NOON + seconds), **more})


def starts(state):
    forecasts = forecast(state, RunTimes(()), NOON, 600)
    return {key.removeprefix("team/"): each.unknown or each.expected for key, each in forecasts.items()}


def test_a_forecast_backfills_what_ends_in_time():
    waiting = lasting("big", 50, cpu=3, priority=2), lasting("long", 500, priority=1), lasting("short", 50)
    backfills = annotated(queue(3, queueingStrategy="StrictFIFO"), {names.BACKFILL: "true"})
    state = stage(backfills, lasting("a", 100, cpu=2), lasting("b", 30), *waiting)
    assert starts(state) == {"short": NOON + 30, "big": NOON + 100, "long": NOON + 150}


def test_a_forecast_preempts_when_protection_ends():
    protects = annotated(queue(preemption=PREEMPTS), {names.PROTECT_FROM_PRIORITY: "10m"})
    assert starts(stage(protects, workload("low", cpu=2), workload("high", priority=1))) == {"high": NOON + 600}


def test_a_forecast_waits_for_the_night_and_ends_although_an_endless_job_starts_every_night():
    extra, daily = {"resources": {"cpu": 2}, "giveTo": {"clusterQueue": "q"}}, {"every": "Day", "timeZone": "UTC"}
    night = time_window("night", NOON + 12 * HOUR, NOON + 22 * HOUR, extra, flavor="f", repeat=daily)
    state = stage(night, workload("large", cpu=4), workload("too-large", cpu=5))
    assert starts(state) == {"large": NOON + 12 * HOUR, "too-large": NOT_BY_WAITING}


def test_a_plan_and_an_explanation_tell_whom_a_window_will_evict():
    upgrade = time_window("upgrade", MIDNIGHT, MIDNIGHT + HOUR, {"takeFrom": {"allQueues": True}}, flavor="f")
    running = lasting("brief", 60), workload("me")
    [eviction] = planned(stage(*running), upgrade)["evictions"]
    assert (eviction["name"], eviction["timeWindow"], eviction["time"]) == ("me", "upgrade", format_time(MIDNIGHT - 60))
    state = stage(*running, upgrade)
    details = explain(state, state.workload("team/me"), NOON, 60).to_json()["details"]
    assert details[-1].startswith("TimeWindow upgrade opens at 2027-01-16T00:00:00Z, which will evict it")


def budgeted(*workloads):
    state = stage(annotated(queue(), ONE_HOUR_A_DAY))
    count_new_budgets(state, NOON, None)
    state.put(*workloads)
    state.schedule()
    return state


def test_a_forecast_spends_a_budget_and_waits_for_the_next_period():
    state = budgeted(*(lasting(name, HOUR // 2, cpu=2) for name in "abc"), lasting("too-long", 2 * HOUR))
    assert starts(state) == {"b": MIDNIGHT, "c": MIDNIGHT + 24 * HOUR, "too-long": NOT_BY_WAITING}
    [left] = budget_statuses(state.engine, ["q", "team/main"], NOON + 600)
    assert conforms([left], schema_of("Usage")["properties"]["budgets"])
    assert (left["spentSeconds"], left["leftSeconds"], left["renews"]) == (1200, 0, format_time(MIDNIGHT))


def test_a_forecast_ends_though_an_endless_job_spends_a_budget_every_day():
    assert starts(budgeted(workload("a", cpu=2), workload("b"))) == {"b": "NoRunTimes"}


def test_a_forecast_gives_the_room_that_a_drain_frees_to_the_next_job():
    both = cluster_queue("q", {"f": {"cpu": 2}}, {"g": {"memory": 1}})
    wide, narrow = workload("a", requests={"cpu": 2, "memory": 1}), workload("b", requests={"memory": 1})
    state = stage(flavor("g"), both, wide, narrow, drain(flavor("f"), HOUR), workload("c"))
    assert starts(state) == {"b": NOON + HOUR, "c": "NotByWaiting"}


@pytest.mark.parametrize("limit", [None, 2 * HOUR])
def test_a_job_that_a_later_drain_blocks_may_still_start_if_others_end_early(limit):
    state = stage(lasting("a", limit, cpu=2), drain(flavor("f"), 2 * HOUR), workload("b"))
    assert starts(state) == {"b": "BlockedLater"}


@pytest.mark.parametrize(("backs_off", "expected"), [(False, NOT_BY_WAITING), (True, "BlockedLater")])
def test_a_head_that_never_fits_blocks_its_queue_only_after_its_backoff(backs_off, expected):
    huge = workload("huge", cpu=9, priority=1)
    if backs_off:
        set_condition(huge, EVICTED, True, BY_PODS_READY_TIMEOUT, "Its Pods were not ready", NOON)
        huge["status"]["requeueState"] = {"requeueAt": format_time(NOON + HOUR)}
    state = stage(STRICT, lasting("a", 2 * HOUR, cpu=2), huge, workload("b"))
    assert starts(state) == {"huge": NOT_BY_WAITING, "b": expected}


@pytest.mark.parametrize(
    ("seconds", "more", "evicted"),
    [(0, {}, {"team/brief", "team/endless"}), (HOUR, {}, {"team/endless"}), (0, {names.DRAIN_EVICTS: "false"}, set())],
)
def test_a_plan_names_whom_a_drain_evicts_and_when(seconds, more, evicted):
    reply = planned(stage(lasting("brief", 60), workload("endless")), drain(queue(), seconds, **more))
    assert keys(reply["evictions"]) == evicted
    when = format_time(NOON + seconds) if seconds else None
    assert all((each["drain"], each.get("time")) == ("ClusterQueue q", when) for each in reply["evictions"])


def test_a_plan_leaves_out_a_standing_drain_unless_it_comes_sooner():
    assert planned(stage(workload("a"), drain(queue(), HOUR)), drain(queue(3), HOUR))["totalEvictions"] == 0
    assert planned(stage(workload("a"), drain(queue(), HOUR)), drain(queue(), 60))["totalEvictions"] == 1


def test_a_plan_takes_annotations_that_come_and_go():
    line = STRICT, lasting("a", 100), workload("big", cpu=2, priority=1), lasting("short", 50)
    assert keys(planned(stage(*line), annotated(STRICT, {names.BACKFILL: "true"}))["starts"]) == {"team/short"}
    assert keys(planned(stage(drain(queue(), 0), workload("a")), queue())["starts"]) == {"team/a"}
    reply = planned(
        stage(),
        annotated(local_queue("main", "q", namespace="team"), {names.BUDGET: "cpu=0"}),
        job("new", namespace="team"),
    )
    assert "LocalQueue team/main would have spent its budget of cpu" in reply["warnings"][0]
    assert "LocalQueue main has spent its budget of cpu" in reply["jobs"][0]["message"]


def test_a_running_job_learns_of_its_protection_and_of_a_drain():
    state = stage(workload("me"), drain(queue(), HOUR, **{names.PROTECT_FROM_RECLAIM: "30m"}))
    assert explain(state, state.workload("team/me"), NOON).to_json()["details"] == [
        "It is protected from preemption by other ClusterQueues until 2027-01-15T08:30:00Z.",
        "ClusterQueue q is drained from 2027-01-15T09:00:00Z, and it will be evicted if it still runs then.",
    ]


def test_a_class_that_the_namespace_may_not_use_is_neither_advised_nor_kept():
    classes = annotated(priority_class("urgent", 5), {names.NAMESPACES: "ops"}), priority_class("top", 9)
    state = stage(STRICT, *classes, workload("a"), workload("big", cpu=2), workload("me"))
    assert explain(state, state.workload("team/me"), NOON, 60).to_json()["change"]["steps"] == [
        "give it the priority class top"
    ]
    reference = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "urgent"}
    state = stage(*classes, workload("me", priority=5, priorityClassRef=reference))
    reply = explain(state, state.workload("team/me"), NOON, 60).to_json()
    assert "may not use WorkloadPriorityClass urgent" in reply["summary"]
    assert reply["change"]["steps"] == ["submit it again without that priority class"]


@pytest.mark.parametrize("annotations", [{}, {names.BUDGET: "cpu=0"}], ids=["queued", "held by a budget"])
def test_a_forecast_asks_only_once_whether_equal_requests_can_ever_fit(monkeypatch, annotations):
    backlog = (workload(f"w{number}", priority=-number) for number in range(30))
    state = stage(workload("endless", cpu=2), *backlog)
    state.put(annotated(local_queue("main", "q"), annotations))
    count_new_budgets(state, NOON, None)
    asked = []
    monkeypatch.setattr(type(state.engine.workloads), "never_fits", lambda _, each: asked.append(each))
    assert list(starts(state).values()) == ["NoRunTimes"] * 30
    assert len(asked) == 1


def test_no_renewal_of_a_budget_starts_a_workload_in_a_stopped_queue():
    state = stage(queue(stopPolicy="Hold"), workload("a"))
    state.put(annotated(local_queue("main", "q"), {names.BUDGET: "cpu=0"}))
    count_new_budgets(state, NOON, None)
    assert starts(state) == {"a": NOT_BY_WAITING}

"""These tests check what `explain` says for each reason, and that the change it proposes starts the Workload."""

import json
from dataclasses import replace
from typing import get_args

import pytest

from kueue.analysis.budget_status import count_new_budgets
from kueue.analysis.capacity import NodeSurvey
from kueue.analysis.explain import remedies, trials
from kueue.analysis.explain.explanation import explain
from kueue.analysis.explain.node_check import needs_nodes
from kueue.analysis.forecast.run_times import RunTimes
from kueue.analysis.forecast.start_times import forecast
from kueue.analysis.plan.stranded import StrandedCheck
from kueue.api import names
from kueue.api.resources import ADMISSION_CHECKS, TOPOLOGIES
from kueue.objects.conditions import set_condition
from kueue.objects.times import format_time
from kueue.scheduler import inputs, reasons
from kueue.state.status.waiting import why_waiting
from tests.support.builders import annotated, cluster_queue, cohort, flavor, local_queue, make, priority_class, workload
from tests.support.schemas import conforms
from tests.support.states import NOON, FedClusterState
from tests.support.time_windows import time_window
from tools.reply_schemas import schema_of

AMPLE = 60
PREEMPTS = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
TAINT = {"key": "spot", "value": "yes", "effect": "NoSchedule"}


def queue(cpu=4, name="q", **spec):
    return cluster_queue(name, {"f": {"cpu": cpu}}, **spec)


def secret(name="1", queue="main", **spec):
    return workload(f"secret-{name}", queue, namespace="hidden", **spec)


def stage(*steps, configuration="", release=True):
    """Each step is scheduled before the next. `me` is the Workload to explain."""
    state = FedClusterState(configuration)
    state.put(flavor("f"), queue(), local_queue("main", "q"), local_queue("main", "q", namespace="hidden"))
    for step in steps:
        state.put(*(step if isinstance(step, list) else [step]))
        state.schedule(release=release)
    return state


def unscheduled():
    state = stage()
    state.put(workload("me"))
    return state


def neighbour(cpu=4, **spec):
    return [queue(cpu, "next-door", cohortName="all", **spec), local_queue("other", "next-door", namespace="hidden")]


def on_racks(me, gpus=2):
    state = stage()
    state.put(make(TOPOLOGIES, "racks", spec={"levels": [{"nodeLabel": "rack"}]}), queue(100))
    state.put(flavor("f", topologyName="racks", nodeLabels={"pool": "a"}))
    for rack in "ab":
        state.engine.set_node(inputs.Node(rack, {"rack": rack, "pool": "a"}, (("cpu", gpus * 1000), ("pods", 9))))
    state.mark_nodes_synced()
    state.put(me)
    state.schedule()
    return state


def wanting(level, **spec):
    obj = workload("me", **spec)
    obj["spec"]["podSets"][0]["topologyRequest"] = {"required": level}
    return obj


def growing_elsewhere():
    state = stage(secret(cpu=4), workload("me"))
    waiting = state.engine.workloads.get("team/me")
    state.engine.set_workload(replace(waiting, pod_sets=(replace(waiting.pod_sets[0], flavors=("g",)),)))
    return state


def flavor_just_deleted():
    state = unscheduled()
    state.engine.remove_flavor("f")
    return state


def outranked(*ahead):
    strict = neighbour(queueingStrategy="StrictFIFO")
    big = secret("2", "other", cpu=4)
    return stage([queue(0, cohortName="all"), *strict], secret("1", "other", cpu=2), big, *ahead, workload("me"))


def held():
    victim, preemptor = secret("1", cpu=3), secret("2", cpu=4, priority=9)
    state = stage([queue(cohortName="all", preemption=PREEMPTS), victim], preemptor, release=False)
    state.put(workload("me"))
    state.schedule(release=False)
    return state


def backfilling(*waiting):
    """Half the quota is taken until 08:21."""
    backfills = annotated(queue(queueingStrategy="StrictFIFO", cohortName="all"), {names.BACKFILL: "true"})
    return stage([backfills, *neighbour(0)], secret(cpu=2, maximumExecutionTimeSeconds=1260), *waiting)


def too_deep():
    chain = [cohort(f"c{level}", parentName=f"c{level + 1}") for level in range(inputs.MOST_COHORT_LEVELS)]
    return stage([*chain, queue(cohortName="c0")], workload("me"))


# What is due in 21 minutes leaves this much, after five minutes to act.
SIXTEEN_MINUTES = f"give it a time limit of 16m or less (the label {names.MAX_EXEC_TIME}=960)"
BLOCKING = "waitForPodsReady: {timeout: 5m, blockAdmission: true}"


# By the engine's reason or obstacle: a cluster, words that the explanation must hold, and the steps that it ends with.
def budgeted(budget, *workloads):
    state = stage(annotated(local_queue("main", "q"), {names.BUDGET: budget}), *workloads)
    count_new_budgets(state, NOON, None)
    return state


CASES = {
    reasons.NoFit: (
        lambda: stage(workload("a", cpu=1), secret(cpu=3), workload("me", cpu=2)),
        "held by a (1 cpu), and by 1 Workload of other namespaces (3 cpu).",
        ["raise the nominalQuota of ClusterQueue q in flavor f from 4 to 6 cpu"],
    ),
    reasons.Shortfall: (
        lambda: stage(secret(cpu=2), workload("me", count=3)),
        "needs 3 cpu, but only 2 are free.",
        ["run 2 Pods instead of 3"],
    ),
    reasons.OverCeiling: (
        lambda: stage(workload("me", cpu=5)),
        "It can never fit",
        ["submit it again with at most 4 cpu for each Pod"],
    ),
    reasons.Uncovered: (
        lambda: stage(workload("me", requests={"cpu": 1, "example.com/gpu": 1})),
        "no quota for example.com/gpu",
        ["submit it again without the request for example.com/gpu"],
    ),
    reasons.Untolerated: (
        lambda: stage(flavor("f", nodeTaints=[TAINT]), workload("me")),
        "has the taint spot=yes:NoSchedule",
        ["tolerate the taint spot=yes:NoSchedule"],
    ),
    reasons.WrongNodes: (
        lambda: stage(flavor("f", nodeLabels={"zone": "a"}), workload("me", pod={"nodeSelector": {"zone": "b"}})),
        "do not match the node selector",
        ["remove its node selector and node affinity"],
    ),
    reasons.FlavorMissing: (flavor_just_deleted, "Flavor f not found", []),
    reasons.NotInUse: (growing_elsewhere, "its job already runs on another", []),
    reasons.NoRoom: (
        lambda: on_racks(wanting("rack", count=3)),
        "No rack in flavor f",
        ["remove its topology request"],
    ),
    reasons.Unplaceable: (lambda: on_racks(wanting("row")), "No topology placement", ["remove its topology request"]),
    reasons.AwaitingVictims: (
        lambda: stage([queue(preemption=PREEMPTS), secret(cpu=4)], workload("me", priority=1), release=False),
        "the 1 Workload that it preempted",
        [],
    ),
    reasons.AwaitingTurn: (unscheduled, "It is about to start.", []),
    reasons.HeldBack: (
        lambda: stage(workload("me", pod={"runtimeClassName": "gone"})),
        "RuntimeClass gone doesn't exist",
        ["fix the problem with its Pods"],
    ),
    reasons.HeldForPreemptor: (held, "kept for a Workload of another namespace", None),
    reasons.Outranked: (outranked, "kept for a Workload of another namespace, which waits in another", None),
    reasons.BehindActiveHead: (
        lambda: outranked(workload("ahead", cpu=2)),
        "The first in its queue waits because the free quota is kept for a Workload of another namespace",
        None,
    ),
    reasons.Behind: (
        lambda: stage(
            [queue(queueingStrategy="StrictFIFO"), priority_class("high", 50)],
            secret(cpu=2),
            workload("big", cpu=4),
            workload("me"),
        ),
        "is number 2 of the 2 Workloads that wait in ClusterQueue q.",
        ["give it the priority class high"],
    ),
    reasons.AwaitingPodsReady: (
        lambda: stage(secret(), workload("me"), configuration=BLOCKING),
        "until the Pods of a Workload of another namespace are ready",
        ["get the Pods of the admitted Workloads ready"],
    ),
    reasons.NamespaceMismatch: (
        lambda: stage(queue(namespaceSelector={"matchLabels": {"a": "b"}}), workload("me")),
        "does not select namespace team",
        ["make the namespaceSelector of ClusterQueue q select namespace team"],
    ),
    reasons.LocalQueueMissing: (lambda: stage(workload("me", "mian")), "mian does not", ["move it to LocalQueue main"]),
    reasons.LocalQueueStopped: (
        lambda: stage(local_queue("main", "q", stopPolicy="Hold"), workload("me", count=5)),
        "LocalQueue main is stopped",
        ["resume LocalQueue main", "run 4 Pods instead of 5"],
    ),
    reasons.ClusterQueueMissing: (
        lambda: stage(local_queue("lost", "gone"), workload("me", "lost")),
        "ClusterQueue gone, which does not exist",
        ["move it to LocalQueue main"],
    ),
    reasons.ClusterQueueInactive: (
        lambda: stage(cluster_queue("q", {"g": {"cpu": 1}}), workload("me")),
        "inactive: references missing ResourceFlavor(s): g.",
        ["make ClusterQueue q active"],
    ),
    reasons.CohortsTooDeep: (too_deep, "more than 100 levels", []),
    reasons.StartReserved: (
        lambda: backfilling(workload("me", count=4)),
        "is promised a start by 2027-01-15T08:21:00Z",
        ["run 2 Pods instead of 4"],
    ),
    reasons.BehindReservation: (
        lambda: backfilling(secret("2", cpu=4, priority=1), workload("me")),
        "behind a Workload of another namespace, which is promised a start by 2027-01-15T08:21:00Z",
        [SIXTEEN_MINUTES],
    ),
    reasons.KeptForHead: (
        lambda: backfilling(secret("2", cpu=4), [local_queue("guest", "next-door"), workload("me", "guest")]),
        "kept for a Workload of another namespace, which is promised a start by 2027-01-15T08:21:00Z",
        [SIXTEEN_MINUTES],
    ),
    reasons.Draining: (
        lambda: stage(annotated(queue(), {names.DRAIN_BY: "2027-01-15T08:21:00Z"}), workload("me")),
        "maintenance: ClusterQueue q is drained from 2027-01-15T08:21:00Z",
        [SIXTEEN_MINUTES],
    ),
    reasons.KeptForWindow: (
        lambda: stage(
            time_window("w", NOON + 1260, NOON + 9000, {"takeFrom": {"clusterQueue": "q"}}, flavor="f"), workload("me")
        ),
        "only for jobs that end before TimeWindow w opens at 2027-01-15T08:21:00Z",
        [SIXTEEN_MINUTES],
    ),
    reasons.AwaitingWindow: (
        lambda: stage(
            time_window("w", NOON - 60, NOON + 1260, {"takeFrom": {"clusterQueue": "q"}}, flavor="f"), workload("me")
        ),
        "will have enough when TimeWindow w closes at 2027-01-15T08:21:00Z",
        ["delete TimeWindow w"],
    ),
    reasons.FlavorOverBudget: (
        lambda: budgeted(
            "f:cpu=0",
            flavor("g"),
            cluster_queue("q", {"f": {"cpu": 4}, "g": {"cpu": 0}}),
            workload("me"),
        ),
        "LocalQueue main has spent its budget of f:cpu until 2027-02-01T00:00:00Z",
        None,
    ),
    reasons.VictimsProtected: (
        lambda: stage(
            annotated(queue(preemption=PREEMPTS), {names.PROTECT_FROM_PRIORITY: "10m"}),
            secret(cpu=3),
            workload("me", count=2, priority=1),
        ),
        "protected until 2027-01-15T08:10:00Z",
        ["run 1 Pod instead of 2"],
    ),
    reasons.BudgetSpent: (
        lambda: budgeted("cpu=0", workload("me")),
        "LocalQueue main has spent its budget of cpu, so it is held until 2027-02-01T00:00:00Z",
        ["raise the budget of LocalQueue main to cpu=1 or more"],
    ),
    reasons.BudgetUncounted: (
        lambda: stage(annotated(local_queue("main", "q"), {names.BUDGET: "cpu=9"}), workload("me")),
        "LocalQueue main has a budget, and its spending has not been counted",
        [],
    ),
    reasons.CohortCycle: (
        lambda: stage(
            [cohort("a", parentName="b"), cohort("b", parentName="a"), queue(cohortName="a")], workload("me")
        ),
        "a -> b -> a",
        ["remove the parentName of Cohort a"],
    ),
}


def explained(state, nodes=None):
    reply = explain(state, state.workload("team/me"), NOON, AMPLE, nodes).to_json()
    assert conforms(reply, schema_of("WorkloadExplanation"))
    text = json.dumps(reply)
    assert "secret" not in text and "hidden" not in text
    return reply, text


def test_a_job_that_declares_more_than_its_budget_is_told_the_limit_or_the_budget_that_would_do():
    _, text = explained(budgeted("cpu=10", workload("me", cpu=2, maximumExecutionTimeSeconds=768 * 3600)))
    assert "It is held, because the job may use 1,536 hours of cpu, which is more than the whole budget" in text
    assert "a time limit of 5h or less" in text
    _, text = explained(budgeted("cpu=0.01", workload("me", cpu=2, maximumExecutionTimeSeconds=768 * 3600)))
    assert "raise the budget of LocalQueue main to cpu=1537 or more" in text


def test_every_reason_and_obstacle_of_the_engine_has_a_case():
    assert set(CASES) == {*get_args(reasons.Reason), *get_args(reasons.Obstacle)}


@pytest.mark.parametrize("kind", CASES, ids=lambda kind: kind.__name__)
def test_a_reason_is_told_in_plain_words_with_the_change_that_lifts_it(kind):
    build, words, steps = CASES[kind]
    state = build()
    reason = state.engine.workloads.why("team/me")
    assert any(isinstance(each, kind) for each in (reason, *getattr(reason, "obstacles", ())))
    reply, text = explained(state)
    assert reply["state"] == "Waiting"
    assert words in text
    assert steps is None or reply["change"]["steps"] == steps


@pytest.mark.parametrize("kind", ["Cohort", "ClusterQueue", "ResourceFlavor"])
def test_past_a_deadline_only_the_end_of_the_drain_starts_it(kind):
    [drained] = [each for each in (cohort("all"), queue(cohortName="all"), flavor("f")) if each["kind"] == kind]
    past = annotated(drained, {names.DRAIN_BY: "2027-01-01T00:00:00Z"})
    reply, _ = explained(stage([queue(cohortName="all"), past], workload("me")))
    assert reply["change"]["steps"] == [f"end the drain of {kind} {drained['metadata']['name']}"]
    assert reply["time"] == "2027-01-01T00:00:00Z"


def limited(**limit):
    return {"nominalQuota": "4", **limit}


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([secret(cpu=4)], "It cannot borrow, because its ClusterQueue is in no cohort."),
        ([secret(cpu=4)], "It cannot preempt, because withinClusterQueue is Never."),
        ([queue(preemption=PREEMPTS), secret(cpu=4)], "no Workload in its ClusterQueue ranks below it"),
        (
            [queue(preemption=PREEMPTS), secret("1", priority=-1), secret("2", cpu=3)],
            "evicting the 1 lower-ranked Workload in its ClusterQueue would not free enough",
        ),
        (
            [[queue(limited(borrowingLimit="1"), cohortName="all"), *neighbour()], secret(cpu=4)],
            "the borrowingLimit of ClusterQueue q is 1",
        ),
        (
            [[queue(cohortName="all"), *neighbour(limited(lendingLimit="1"))], secret(cpu=4)],
            "Another 3 cpu is idle, but a lendingLimit holds it back.",
        ),
        ([[queue(cohortName="all"), *neighbour()], secret("1", "other", cpu=8)], "ClusterQueues of the cohort (8 cpu)"),
        ([[queue(cohortName="all"), *neighbour()], secret("1", "other", cpu=8)], "reclaimWithinCohort is Never"),
        ([[queue(cohortName="all"), *neighbour()], secret("1", "other", cpu=8)], "ClusterQueues have borrowed it"),
        (
            [secret(cpu=4), secret("2", priority=1), workload("a")],
            "It is behind a, and behind 1 Workload of other namespaces.",
        ),
    ],
)
def test_it_says_why_quota_can_be_neither_borrowed_nor_taken(steps, words):
    assert words in explained(stage(*steps, workload("me", cpu=2)))[1]


def test_behind_a_long_line_it_takes_both_room_and_priority():
    reply, _ = explained(stage(secret(cpu=4), [workload(f"a{n}") for n in range(20)], workload("me")))
    assert reply["change"]["summary"] == (
        "To start it now, give it a new WorkloadPriorityClass with the value 1, "
        "and raise the nominalQuota of ClusterQueue q in flavor f from 4 to 5 cpu."
    )


@pytest.mark.parametrize(
    ("preemptor", "who"),
    [(workload("boss", cpu=4, priority=1), "Workload boss"), (secret(cpu=4, priority=1), "a Workload of another")],
)
def test_a_victim_learns_who_preempted_it_and_why(preemptor, who):
    reply, _ = explained(stage([queue(preemption=PREEMPTS), workload("me")], preemptor))
    assert f"by {who}" in reply["details"][0]
    assert reply["details"][0].endswith("that one ranks higher in their ClusterQueue.")


def test_one_that_was_stopped_while_it_waited_is_not_told_of_an_eviction():
    stopped = workload("me", active=False)
    set_condition(stopped, "Evicted", True, "Deactivated", "The workload is deactivated", NOON)
    assert explained(stage(stopped))[0]["details"] == ["It was stopped at 2027-01-15T08:00:00Z."]


def test_those_outside_the_line_are_explained_too():
    reply, _ = explained(stage(workload("me", active=False)))
    assert (reply["reason"], reply["change"]["steps"]) == ("Deactivated", ["resume it"])
    check = make(ADMISSION_CHECKS, "budget", status={"conditions": [{"type": "Active", "status": "True"}]})
    checked = queue(admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]})
    assert "waits for the admission check budget" in explained(stage([check, checked], workload("me")))[1]
    state = stage(workload("me"))
    assert explained(state)[0]["state"] == "Admitted"
    state.finish("team/me", NOON)
    assert explained(state)[0]["state"] == "Finished"


def start_of_me(state):
    told = forecast(state, RunTimes(()), NOON, AMPLE)["team/me"]
    return told.unknown or told.expected


@pytest.mark.parametrize("order", ["fg", "gf"])
def test_a_job_too_large_for_any_node_is_told_the_shortage_beside_another_flavors_mismatch(order):
    state = on_racks(wanting("rack", cpu=3, pod={"nodeSelector": {"pool": "a"}}))
    state.put(flavor("g", nodeLabels={"pool": "b"}), cluster_queue("q", {name: {"cpu": 100} for name in order}))
    state.schedule()
    reply, text = explained(state)
    assert (reply["summary"], start_of_me(state)) == ("It can never fit, even in an idle cluster.", "NotByWaiting")
    assert "no node lists 3 of cpu" in text
    assert "no node lists 3 of cpu" in why_waiting(state, state.workload("team/me")).message


def test_a_job_in_a_backoff_is_told_when_that_ends():
    me = workload("me")
    set_condition(me, "Evicted", True, "PodsReadyTimeout", "Its Pods were not ready", NOON)
    me["status"]["requeueState"] = {"requeueAt": format_time(NOON + 60)}
    state = stage(me)
    reply, _ = explained(state)
    assert (reply["reason"], reply["time"], start_of_me(state)) == ("BackingOff", format_time(NOON + 60), NOON + 60)
    assert reply["change"]["steps"] == []


def test_a_job_whose_check_will_retry_is_not_told_that_waiting_is_useless():
    me = workload("me") | {"status": {"admissionChecks": [{"name": "nodes", "state": "Retry"}]}}
    assert start_of_me(stage(me)) == "HeldBack"


@pytest.mark.parametrize(
    ("selector", "other_nodes", "moves"),
    [
        ({"model": "h100"}, None, False),
        ({"model": "h100"}, ({"model": "a100"}, 8), False),
        ({"model": "h100"}, ({"model": "h100"}, 8), True),
        ({"zone": "a"}, ({"zone": "b"}, 8), False),
        ({"zone": "a"}, None, True),
        ({}, ({}, 2), False),
    ],
)
def test_another_queue_is_advised_only_if_it_has_a_node_for_the_pods(selector, other_nodes, moves):
    flavors = [flavor("f", nodeLabels={"model": "h100"}), flavor("g", nodeLabels={"pool": "spare"})]
    spare = [cluster_queue("spare", {"g": {"cpu": 8}}), local_queue("spare", "spare")]
    state = stage([*flavors, *spare], secret(cpu=4), workload("me", cpu=4, pod={"nodeSelector": selector}))
    survey = NodeSurvey(flavors)
    for labels, cpu in filter(None, [other_nodes]):
        status = {"allocatable": {"cpu": cpu}, "conditions": [{"type": "Ready", "status": "True"}]}
        survey.add_node({"metadata": {"name": "n", "labels": {"pool": "spare", **labels}}, "status": status})
    steps = explained(state, survey.result())[0]["change"]["steps"]
    assert (steps == ["move it to LocalQueue spare"]) == moves


@pytest.mark.parametrize(
    ("namespace", "selector", "expected"), [("team-b", {}, False), ("team", {}, True), ("team-b", {"zone": "a"}, True)]
)
def test_nodes_are_listed_only_for_a_job_that_selects_some_or_has_another_queue(namespace, selector, expected):
    other = local_queue("other", "q", namespace=namespace)
    state = stage(other, secret(cpu=4), workload("me", pod={"nodeSelector": selector}))
    assert needs_nodes(state, "team/me") == expected


@pytest.mark.parametrize(
    ("refusing", "me"),
    [
        (queue(namespaceSelector={"matchLabels": {"a": "b"}}), workload("me")),
        (annotated(queue(), {names.MAX_TIME_LIMIT: "1m"}), workload("me", maximumExecutionTimeSeconds=600)),
        (queue(), workload("me", pod={"runtimeClassName": "gone"})),
        (queue(), workload("me", pod={"tolerations": 7})),
    ],
)
def test_a_plan_and_a_forecast_agree_that_waiting_does_not_help(refusing, me):
    state = stage(refusing, me)
    assert (list(StrandedCheck(state).all_stranded()), start_of_me(state)) == (["team/me"], "NotByWaiting")


def test_advice_that_will_soon_stop_working_gives_way_to_advice_that_lasts():
    """The spare queue takes jobs of any length for two more minutes, when its drain's lead time begins."""
    drained = annotated(queue(name="spare"), {names.DRAIN_BY: format_time(NOON + 3720)})
    state = stage([drained, local_queue("spare", "spare")], secret(cpu=4), workload("me"))
    assert explained(state)[0]["change"]["steps"] == [
        "raise the nominalQuota of ClusterQueue q in flavor f from 4 to 5 cpu"
    ]


@pytest.mark.parametrize(
    ("overtime", "why"),
    [
        (0, "it may no longer work in 5 minutes"),
        (-AMPLE, "there was no time to check that it will still work in 5 minutes"),
    ],
)
def test_advice_that_is_not_known_to_last_says_so(monkeypatch, overtime, why):
    monkeypatch.setattr(remedies, "MOST_STEPS", 1)
    monkeypatch.setattr(trials, "OVERTIME", overtime)
    ends_soon, takes_all = workload("a", maximumExecutionTimeSeconds=60), workload("b", cpu=4)
    reply, _ = explained(stage(ends_soon, takes_all, workload("me", active=False)))
    assert reply["change"]["summary"] == f"To start it now, resume it. Do that at once, because {why}."

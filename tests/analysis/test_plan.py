"""These tests check what a plan says that new jobs and changed queues would do."""

import json
import random

import pytest

from kueue.analysis.bounds import Refused
from kueue.analysis.forecast.run_times import RunTimes
from kueue.analysis.plan.comparison import plan
from kueue.analysis.plan.proposal import Proposer
from kueue.api import names
from kueue.api.frameworks import FRAMEWORKS
from kueue.jobs.kinds.batch import BatchJob
from kueue.objects.builtin import PRIORITY_CLASSES
from tests.support.builders import (
    annotated,
    cluster_queue,
    flavor,
    job,
    local_queue,
    make,
    pod_template,
    priority_class,
    workload,
)
from tests.support.schemas import conforms
from tests.support.states import NOON, FedClusterState
from tools.reply_schemas import schema_of

LWS = "leaderworkerset.x-k8s.io/leaderworkerset"
PREEMPTS = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}


def queue(cpu=2, name="q", **spec):
    return cluster_queue(name, {"f": {"cpu": cpu}}, **spec)


def stage(*steps):
    state = FedClusterState(f"integrations: {{frameworks: [batch/job, pod, deployment, statefulset, {LWS}]}}")
    state.put(flavor("f"), queue(), local_queue("main", "q"), local_queue("main", "q", namespace="hidden"))
    for step in steps:
        state.put(step)
        state.schedule()
    return state


def planned(state, *objects, only="", **more):
    proposer = Proposer(state, state.config, [BatchJob()], NOON)
    reply = plan(state, proposer, objects, RunTimes.known_to(state), NOON, only, **more)
    assert conforms(reply, schema_of("Plan"))
    return reply


def keys(entries):
    return {f"{each['namespace']}/{each['name']}" for each in entries}


@pytest.mark.parametrize("seed", range(20))
def test_applying_the_objects_does_what_the_plan_said(seed):
    def build():
        chance = random.Random(seed)
        sizes = [{"cpu": chance.randint(1, 3), "priority": chance.randrange(3)} for _ in range(14)]
        work = [workload(f"w{n}", chance.choice(["main", "other"]), **size) for n, size in enumerate(sizes)]
        queues = queue(4, cohortName="all"), queue(4, "r", cohortName="all"), local_queue("other", "r")
        change = [queue(chance.randint(3, 9), name, cohortName="all", preemption=PREEMPTS) for name in "qr"]
        return stage(*queues, *work), change

    state, change = build()
    reply = planned(state, *change)
    real, _ = build()
    running = set(real.engine.workloads.running)
    real.put(*change)
    started, evicted = real.schedule()
    assert started
    assert keys(reply["starts"]) == set(started) & set(real.engine.workloads.running)
    assert keys(reply["evictions"]) == set(evicted) & running


def test_it_tells_how_waits_would_move():
    state = stage(*(workload(name, cpu=2, maximumExecutionTimeSeconds=100) for name in "abcd"))
    assert planned(state, queue(4))["waits"] == [
        {"localQueue": "team/main", "sooner": 3, "later": 0, "unchanged": 0, "unknown": 0, "meanShiftSeconds": -133}
    ]


def test_what_happens_anyway_is_left_out():
    state = stage()
    state.put(workload("a"))
    assert planned(state, queue(3))["totalStarts"] == 0


def test_a_drain_evicts_and_a_cut_only_warns():
    drained = planned(stage(workload("a")), queue(stopPolicy="HoldAndDrain"))
    assert [each["reason"] for each in drained["evictions"]] == ["ClusterQueueStopped"]
    cut = planned(stage(workload("a", cpu=2), workload("b", cpu=2)), queue(1))
    assert cut["totalEvictions"] == 0
    assert ["over its quota" in cut["warnings"][0], "could never start" in cut["warnings"][1]] == [True, True]


def test_a_classes_new_value_reaches_the_workloads_that_use_it():
    reference = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "rising"}
    steps = (
        queue(preemption=PREEMPTS),
        priority_class("rising", 1),
        workload("runs", cpu=2, priority=5),
        workload("waits", cpu=2, priority=1, priorityClassRef=reference),
    )
    reply = planned(stage(*steps), priority_class("rising", 9))
    assert (keys(reply["starts"]), keys(reply["evictions"])) == ({"team/waits"}, {"team/runs"})
    assert planned(stage(*steps), priority_class("rising", 1))["totalEvictions"] == 0


def test_a_cut_that_lets_a_neighbour_reclaim_later_counts_as_an_eviction():
    def lender(cpu):
        return queue(cpu, "r", cohortName="all")

    def build():
        queues = queue(4, cohortName="all", preemption=PREEMPTS), lender(4), local_queue("other", "r")
        long = workload("long", "other", cpu=4, maximumExecutionTimeSeconds=3600)
        return stage(*queues, long, workload("short", cpu=3, maximumExecutionTimeSeconds=60), workload("next", cpu=3))

    reply = planned(build(), lender(1))
    [eviction] = reply["evictions"]
    assert (eviction["name"], eviction["preemptor"], eviction["time"]) == ("long", "team/next", "2027-01-15T08:01:00Z")
    assert reply["warnings"][0].startswith("Cohort all would use 7 cpu")
    real = build()
    real.put(lender(1))
    assert real.schedule() == ([], [])
    real.finish("team/short", NOON + 60)
    assert real.schedule(NOON + 60) == (["team/next"], ["team/long"])


def test_a_preemption_that_would_come_anyway_is_left_out():
    short, long = workload("short", priority=9, maximumExecutionTimeSeconds=60), workload("long")
    state = stage(queue(preemption=PREEMPTS), short, long, workload("next", cpu=2, priority=5))
    assert planned(state, flavor("unused"))["totalEvictions"] == 0


def test_a_far_drain_does_not_hide_a_preemption_before_it():
    queue_ = annotated(queue(preemption=PREEMPTS), {names.DRAIN_BY: "2027-01-22T08:00:00Z"})
    short, long = workload("short", priority=9, maximumExecutionTimeSeconds=60), workload("long")
    state = stage(queue(preemption=PREEMPTS), short, long, queue_)
    new = workload("new", cpu=2, priority=5, maximumExecutionTimeSeconds=9)
    [eviction] = planned(state, new, only="team")["evictions"]
    assert (eviction["name"], eviction["time"]) == ("long", "2027-01-15T08:01:00Z")


def test_a_job_that_has_ended_gets_no_workload():
    ended = job("old") | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    assert planned(stage(), ended)["jobs"][0]["message"] == "It has ended."


@pytest.mark.parametrize("value", ["9", 1.5, 2**40, {}, True])
def test_a_pod_class_with_a_bad_value_is_refused(value):
    with pytest.raises(Refused, match="PriorityClass odd: value must be a whole number"):
        planned(stage(), make(PRIORITY_CLASSES, "odd", value=value))


def test_a_job_that_is_given_twice_is_refused():
    with pytest.raises(Refused, match="Job twin is given twice"):
        planned(stage(), job("twin"), job("twin"))


def test_each_new_job_gets_an_outcome():
    limit = {names.MAX_EXEC_TIME: "60"}
    jobs = (
        job("first", cpu=2, labels=limit),
        job("second"),
        job("free", None),
        job("odd", labels={names.PRIORITY_CLASS: "none"}),
    )
    other = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
    reply = planned(stage(), *jobs, other, only="team")
    assert [each["outcome"] for each in reply["jobs"]] == ["Starts", "Waits", "NotQueued", "NotQueued"]
    assert reply["jobs"][1]["expectedStart"] == "2027-01-15T08:01:00Z"
    assert "WorkloadPriorityClass none doesn't exist" in reply["jobs"][3]["message"]
    assert reply["ignored"] == ["ConfigMap settings"]


@pytest.mark.parametrize(("namespaces", "outcome"), [("team", "Starts"), ("hidden", "Waits")])
def test_a_new_job_gets_the_default_priority_class_if_its_namespace_may_use_it(namespaces, outcome):
    default = annotated(priority_class("default", 10), {names.NAMESPACES: namespaces})
    state = stage(queue(preemption=PREEMPTS), default, workload("low", cpu=2))
    [new] = planned(state, job("new"), only="team")["jobs"]
    assert (new["outcome"], new["neverFits"]) == (outcome, [])


def test_a_job_with_a_class_that_it_may_not_use_never_fits():
    state = stage(annotated(priority_class("high", 10), {names.NAMESPACES: "hidden"}))
    [new] = planned(state, job("new", labels={names.PRIORITY_CLASS: "high"}), only="team")["jobs"]
    assert "may not use" in new["neverFits"][0]


ONE_CPU = pod_template({"cpu": 1})


def queued(framework, name="new", annotations=None, **spec):
    labels = {names.QUEUE_NAME: "main"}
    return make(FRAMEWORKS[framework], name, labels=labels, annotations=annotations, namespace="team", spec=spec)


def members(present, size):
    group = {names.POD_GROUP: "band", names.POD_GROUP_TOTAL: str(size)}
    return [queued("pod", f"p{number}", group, **ONE_CPU["spec"]) for number in range(present)]


@pytest.mark.parametrize(
    ("objects", "outcome"),
    [
        ([queued("pod", **ONE_CPU["spec"])], ("Starts", 1, 1)),
        (members(2, 2), ("Starts", 1, 1)),
        (members(3, 3), ("Waits", 1, 0)),
        (members(1, 2), ("NotQueued", 0, 0)),
        ([queued("deployment", replicas=3, template=ONE_CPU)], ("Waits", 3, 2)),
        ([queued("deployment", replicas=0, template=ONE_CPU)], ("NotQueued", 0, 0)),
        ([queued("statefulset", replicas=2, template=ONE_CPU)], ("Starts", 1, 1)),
        ([queued("statefulset", replicas=3, template=ONE_CPU)], ("Waits", 1, 0)),
        ([queued(LWS, replicas=2, leaderWorkerTemplate={"size": 2, "workerTemplate": ONE_CPU})], ("Waits", 2, 1)),
    ],
)
def test_kinds_that_are_queued_by_their_pods_get_the_workloads_that_they_would(objects, outcome):
    [told] = planned(stage(), *objects)["jobs"]
    assert (told["outcome"], told["workloads"], told["starts"]) == outcome


def test_a_user_sees_other_namespaces_only_as_totals():
    secrets = (workload(f"secret-{n}", cpu=2, namespace="hidden") for n in range(2))
    state = stage(queue(preemption=PREEMPTS), priority_class("high", 5), *secrets)
    reply = planned(state, job("mine", labels={names.PRIORITY_CLASS: "high"}), only="team")
    assert (reply["totalEvictions"], reply["evictions"]) == (1, [])
    assert "secret" not in json.dumps(reply) and "hidden" not in json.dumps(reply)


def test_a_change_of_quota_does_not_try_an_inadmissible_backlog_one_by_one():
    state = stage(*(workload(f"w{n}", cpu=2, priority=-n) for n in range(50)))
    attempts = state.engine._cache.hierarchy.queues["q"].attempts
    assert planned(state, queue(4))["totalStarts"] == 1
    assert state.engine._cache.hierarchy.queues["q"].attempts - attempts < 10


def test_the_older_version_is_read():
    older = queue(3, cohort="all") | {"apiVersion": "kueue.x-k8s.io/v1beta1"}
    assert planned(stage(workload("a", cpu=3)), older)["totalStarts"] == 1


@pytest.mark.parametrize(
    ("objects", "only", "words"),
    [
        ([queue("lots")], "", "nominalQuota"),
        ([queue(cohort="all")], "", "spec.cohort"),
        ([queue(queueingStrategy="Strict")], "", "spec.queueingStrategy"),
        ([queue(resourceGroups=3)], "", "ClusterQueue q"),
        ([queue() | {"kind": "ClusterQeue"}], "", "no such kind"),
        ([queue() | {"apiVersion": "kueue.x-k8s.io/v9"}], "", "v9"),
        ([local_queue("main", "r", namespace="team")], "", "cannot be changed"),
        ([workload("a", namespace="team")], "", "exists already"),
        ([job("b", cpu="lots", namespace="team")], "", "lots"),
        ([job("b", namespace="team") | {"spec": []}], "", "Job b"),
        ([job("b", labels={"n": 1})], "", "quote numbers"),
        ([queued("deployment", replicas=2**31 - 1, template=ONE_CPU)], "", "at most 5,000 new Workloads"),
        ([queued("pod") | {"spec": []}], "", "Pod new"),
        ([flavor("Spot GPUs")], "", "ResourceFlavor 'Spot GPUs': metadata.name must be"),
        ([job("train_1", namespace="team")], "", "Job 'train_1': metadata.name must be"),
        (["text"], "", "object 1 is not"),
        ([flavor("g")] * 1001, "", "at most 1,000"),
        ([queue()], "team", "only new jobs of namespace team"),
        ([job("b", namespace="hidden")], "team", "only new jobs of namespace team"),
    ],
)
def test_a_bad_object_is_refused_by_name(objects, only, words):
    with pytest.raises(Refused, match=words):
        planned(stage(workload("a")), *objects, only=only)

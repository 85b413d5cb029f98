"""These tests run MultiKueue's rules and adapters one step at a time, with no cluster."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from kueue.api import names
from kueue.api.frameworks import FRAMEWORKS
from kueue.controllers.multikueue import worker_reconciler
from kueue.controllers.runtime.whole_objects import is_abridged
from kueue.jobs import rules as job_rules
from kueue.jobs.abridged import abridge_copy
from kueue.jobs.multikueue import nomination, preemption, rules
from kueue.jobs.multikueue.context import (
    ALL_AT_ONCE,
    INCREMENTAL,
    DispatchSettings,
    NominationContext,
    WorkerContext,
    WorkerRefusal,
    WorkerWrites,
    with_status,
)
from kueue.jobs.multikueue.kinds import MultiKueueAdapters
from kueue.jobs.registry import adapters_for
from kueue.kube.client.errors import Forbidden, Unreachable
from kueue.lifecycle import preemption_gates, transitions
from kueue.lifecycle.actions import Create, Delete, Edit, Later, next_step
from kueue.lifecycle.priority import PriorityClasses
from kueue.lifecycle.queues import ClusterQueue
from kueue.lifecycle.workload import PODS_OUTLIVE_JOB, Workload
from kueue.objects.patches import clone, merge_diff
from kueue.state.status.health import cluster_queue_health
from tests.support import builders
from tests.support.bulky import NOTE, with_bulk
from tests.support.configuration import configured
from tests.support.dispatch_world import ADMISSION, KIND, SETTINGS, World
from tests.support.kinds import SAMPLES


@pytest.fixture
def common():
    """Of a Workload that has just been given quota."""
    world = World(random.Random(0))
    while not (world.workload and world.workload.reserved):
        world.control(None)
    return world.context_fields() | {"clusters": ["c", "a", "b"]}


def overview(common, nominated=(), later=0, **changes):
    common["workload"].status["nominatedClusterNames"] = list(nominated)
    return NominationContext(**common | {"now": common["now"] + later, "refusals": {}} | changes)


@pytest.mark.parametrize(
    ("policy", "nominated", "connected", "later", "expected"),
    [
        (DispatchSettings(dispatcher=ALL_AT_ONCE), "", "abc", 0, "cab"),
        (DispatchSettings(dispatcher=ALL_AT_ONCE), "", "b", 0, "b"),
        (DispatchSettings(dispatcher=ALL_AT_ONCE), "ax", "b", 0, "ab"),
        (DispatchSettings(dispatcher=INCREMENTAL, step_size=1), "", "abc", 0, "c"),
        (DispatchSettings(dispatcher=INCREMENTAL, step_size=1, in_listed_order=False), "", "abc", 0, "a"),
        (DispatchSettings(dispatcher=INCREMENTAL, step_size=1), "c", "abc", 299, "c"),
        (DispatchSettings(dispatcher=INCREMENTAL, step_size=1), "c", "abc", 300, "ca"),
        (DispatchSettings(dispatcher=INCREMENTAL, step_size=1), "c", "ab", 0, "ca"),
        (DispatchSettings(dispatcher=INCREMENTAL, step_size=2), "", "abc", 0, "ca"),
        (DispatchSettings(dispatcher="example.com/mine"), "", "abc", 900, ""),
        (DispatchSettings(dispatcher="example.com/mine"), "b", "abc", 900, "b"),
    ],
)
def test_each_dispatcher_nominates_its_own_way(common, policy, nominated, connected, later, expected):
    step = next_step(
        nomination.RULES, overview(common, nominated, later, policy=policy, connected=frozenset(connected))
    )
    assert "".join(step.after["status"]["nominatedClusterNames"]) == expected


def test_the_incremental_dispatcher_wakes_for_the_next_round(common):
    policy = DispatchSettings(dispatcher=INCREMENTAL, step_size=1)
    common["workload"] = Workload(next_step(nomination.RULES, overview(common, policy=policy)).after)
    assert next_step(nomination.RULES, overview(common, "c", 10, policy=policy)) == Later(common["now"] + 300)


def test_nothing_is_nominated_before_the_other_checks_are_ready_or_after_a_local_admission(common):
    common["workload"].checks.append({"name": "budget", "state": "Pending"})
    assert next_step(nomination.RULES, overview(common)) is None
    common["workload"].checks.pop()
    common["workload"] = Workload(transitions.admit(common["workload"], 0).after)
    assert next_step(nomination.RULES, overview(common)) is None


@pytest.mark.parametrize(
    ("changes", "cause"), [({"kind": None}, "no owner"), ({"jobs": [builders.job("a")]}, "managedBy")]
)
def test_what_would_run_on_the_manager_too_is_rejected(common, changes, cause):
    [check] = Workload(next_step(nomination.RULES, overview(common, **changes)).after).checks
    assert check["state"] == "Rejected"
    assert cause in check["message"]


def offered(common, copy=None, **changes):
    common["workload"].status["nominatedClusterNames"] = ["a"]
    return rules.next_for(WorkerContext(**common | changes, cluster="a", copy=copy, remote=[]))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, [preemption.GATE]),
        ({"policy": DispatchSettings(orchestrates_preemption=False)}, []),
        ({"bound_to": "a"}, []),
    ],
)
def test_a_copy_that_could_go_to_several_workers_has_only_the_gate_of_multikueue(common, changes, expected):
    common["workload"].spec["preemptionGates"] = [{"name": "example.com/here"}]
    assert preemption_gates.named(Workload(offered(common, **changes).writes[0].obj)) == expected


def test_a_gate_is_opened_when_its_worker_asks_and_no_other_has_the_turn(common):
    copy, now = Workload(offered(common).writes[0].obj), common["now"]
    assert offered(common, copy) is None
    copy = Workload(transitions.with_condition(copy, preemption_gates.BLOCKED, True, "PreemptionGated", "", now).after)
    assert isinstance(offered(common, copy, other_turn_began=now - 299), Later)
    assert offered(common, copy, refusal=WorkerRefusal("forbidden", now + 30)) == Later(now + 30)
    for began in (None, now - 300):
        opened = Workload(offered(common, copy, other_turn_began=began).writes[0].after)
        assert preemption.turn_began(opened) == now
    assert offered(common, opened) is None


def test_an_abridged_copy_is_kept_while_it_matches_and_its_edits_leave_its_templates_alone(common):
    workload = common["workload"]
    workload.spec.update(priority=1, priorityClassRef={"kind": "WorkloadPriorityClass", "name": "low"})
    template = workload.pod_sets[0]["template"] = with_bulk(builders.job("a"))["spec"]["template"]
    copy = Workload(abridge_copy(clone(offered(common).writes[0].obj)))
    assert is_abridged(copy.obj)
    assert offered(common, copy) is None
    workload.spec["priority"] = 7
    [edit] = offered(common, copy).writes
    assert merge_diff(edit.before["spec"], edit.after["spec"]) == {"priority": 7}
    template["metadata"]["annotations"][NOTE] += "changed"
    assert offered(common, copy).writes == (Delete(copy.obj),)


def test_a_copy_is_made_again_for_other_pods_and_edited_for_another_priority(common):
    workload = common["workload"]
    workload.status["nominatedClusterNames"] = ["a"]
    workload.spec.update(priority=1, priorityClassRef={"kind": "WorkloadPriorityClass", "name": "low"})

    def step(copy):
        return rules.next_for(WorkerContext(**common, cluster="a", copy=copy, remote=[]))

    copy = Workload(step(None).writes[0].obj).draft()
    assert copy.metadata["labels"] == {names.ORIGIN: "multikueue"}
    copy.pod_sets[0]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "1000m"
    assert step(copy) is None
    workload.spec["priority"] = 7
    assert step(copy).writes[0].after["spec"]["priority"] == 7
    copy.pod_sets[0]["count"] = 2
    assert step(copy).writes == (Delete(copy.obj),)


@pytest.mark.parametrize(
    ("reason", "taken_by", "same_job", "kept"),
    [
        ("Succeeded", "", True, True),
        ("Failed", "", True, False),
        ("Succeeded", "b", True, False),
        ("Succeeded", "", False, False),
    ],
)
def test_a_job_that_succeeded_on_a_lost_worker_is_not_run_again(common, reason, taken_by, same_job, kept):
    [job], workload = common["jobs"], common["workload"]
    copy = Workload(transitions.finish(workload, reason, "", common["now"]).after)
    remote = KIND.copy(job, workload, "multikueue")
    remote["status"] = {"conditions": [{"type": "Complete" if reason == "Succeeded" else reason, "status": "True"}]}
    if not same_job:
        job["metadata"]["uid"] = "made-again"
    workload.status["clusterName"] = taken_by

    step = rules.next_for(WorkerContext(**common, cluster="a", copy=copy, remote=[remote], fresh=True))
    assert isinstance(step, WorkerWrites) != kept
    if kept:
        common["jobs"] = [step.after]
        assert KIND.has_ended(step.after)
        step = rules.next_for(WorkerContext(**common, cluster="a", copy=copy, remote=[remote], fresh=True))
        assert Workload(step.after).holds_for("Finished") == "Succeeded"


@pytest.mark.parametrize(
    ("outcome", "deleted", "pods_run_on", "expected"),
    [
        ("Failed", False, False, []),
        ("Failed", False, True, [Edit]),
        ("Failed", True, False, [Delete, Delete]),
        ("Complete", False, False, [Delete, Delete]),
    ],
)
def test_only_a_failed_job_is_kept_on_its_worker(common, outcome, deleted, pods_run_on, expected):
    [job], workload = common["jobs"], common["workload"]
    copy = Workload(transitions.with_condition(workload, PODS_OUTLIVE_JOB, pods_run_on, "JobEnded", "", 0).after)
    remote = KIND.copy(job, workload, "multikueue") | {"status": {"conditions": [{"type": outcome, "status": "True"}]}}
    common["workload"] = workload = Workload(transitions.finish(workload, outcome, "", 0).after)
    workload.status["clusterName"] = "a"
    if deleted:
        workload.metadata["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    step = rules.next_for(WorkerContext(**common, cluster="a", copy=copy, remote=[remote]))
    writes = step.writes if step else ()
    assert list(map(type, writes)) == expected
    assert all(write.after["spec"]["active"] is False for write in writes if isinstance(write, Edit))


@pytest.mark.parametrize(
    ("job_exists", "worker", "unlocked"),
    [
        (False, {}, False),
        (False, {"overdue": True}, True),
        (True, {"overdue": True}, False),
        (True, {"overdue": True, "lost": True}, True),
    ],
)
def test_a_bad_kubeconfig_frees_in_time_only_the_quota_of_a_deleted_job(common, job_exists, worker, unlocked):
    common["workload"].status["clusterName"] = "a"
    common["workload"].metadata["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    step = next_step(nomination.RULES, overview(common, jobs=common["jobs"] if job_exists else [], **worker))
    assert (step is not None) == unlocked


def test_a_job_is_offered_to_no_worker_while_a_deleted_one_of_its_name_may_run(common):
    common["workload"].status["nominatedClusterNames"] = ["a"]
    assert rules.next_for(WorkerContext(**common, cluster="a", copy=None, remote=[])) is not None
    assert rules.next_for(WorkerContext(**common, cluster="a", copy=None, remote=[], earlier_job_on="b")) is None


def test_a_worker_does_not_undo_the_priority_that_the_manager_gave_its_copy(common):
    job, copy = builders.job("a", labels={names.PRIORITY_CLASS: "low"}), common["workload"]
    copy.spec.update(priority=7, priorityClassRef={"kind": "WorkloadPriorityClass", "name": "high"})
    job_fields = KIND.adapter, job, {}, PriorityClasses({"low": {"value": 1}}, {}), SETTINGS, 0
    assert job_rules.follow_priority_class(job_rules.QueuedJobContext(*job_fields, copy)).after["spec"]["priority"] == 1
    copy.metadata["labels"][names.ORIGIN] = "multikueue"
    assert job_rules.follow_priority_class(job_rules.QueuedJobContext(*job_fields, copy)) is None


def test_an_elastic_job_on_its_worker_takes_the_class_that_its_next_slice_will_have(common):
    ours, theirs = (
        builders.job("a", labels={names.PRIORITY_CLASS: name}, annotations={names.ELASTIC_JOB: "true"})
        for name in ("high", "low")
    )
    assert KIND.with_edits(ours, theirs, common["workload"])["metadata"]["labels"][names.PRIORITY_CLASS] == "high"


@pytest.mark.parametrize(
    ("count", "managed_by", "cause"), [(5, names.MULTIKUEUE_CHECK, "has changed"), (1, None, "managedBy")]
)
def test_a_job_is_not_created_if_it_changed_after_the_lock_was_taken(common, count, managed_by, cause):
    """A StatefulSet may go to zero and grow again before a slow worker has been told."""
    workload = common["workload"]
    copy = Workload(transitions.reserve(workload, ADMISSION, {}, SETTINGS, 0).after)
    workload.status["clusterName"] = "a"
    workload.pod_sets[0]["count"], common["jobs"][0]["spec"]["managedBy"] = count, managed_by
    [check] = Workload(
        rules.next_for(WorkerContext(**common, cluster="a", copy=copy, remote=[], fresh=True)).after
    ).checks
    assert check["state"] == "Retry"
    assert cause in check["message"]


@pytest.mark.parametrize(
    ("error", "creations", "doubt"),
    [
        (Unreachable("reset"), 1, {"key": 130}),
        (asyncio.CancelledError(), 1, {"key": 130}),
        (Forbidden(403, "", ""), 2, {"key": 130}),
        (Forbidden(403, "", ""), 1, {}),
    ],
)
def test_a_creation_without_an_answer_is_in_doubt_from_the_end_of_the_sending(monkeypatch, error, creations, doubt):
    clock, noted = [0], {}
    monkeypatch.setattr(worker_reconciler, "time", SimpleNamespace(time=lambda: clock[0]))

    def send():
        with worker_reconciler.noting_doubt(noted, "key", WorkerWrites((Create({}),) * creations)):
            clock[0] = 100
            raise error

    with pytest.raises(type(error)):
        send()
    assert noted == doubt


def test_a_topology_is_left_to_the_worker(common):
    workload = common["workload"]
    copy = Workload(transitions.reserve(workload, ADMISSION, {}, SETTINGS, 0).after)
    workload.status["clusterName"] = "a"
    workload.assignments["main"]["delayedTopologyRequest"] = "Pending"
    after = Workload(rules.next_for(WorkerContext(**common, cluster="a", copy=copy, remote=common["jobs"])).after)
    assert (after.admitted, after.assignments["main"]["delayedTopologyRequest"]) == (True, "Ready")


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {"Job", "Simulation", "Render", "SparkApplication"}))
def test_a_kind_s_copy_is_suspended_and_its_own_controller_s_and_a_recalled_job_is_not_active(common, name):
    config, sample = configured(f"integrations: {{frameworks: [{', '.join(FRAMEWORKS)}]}}"), SAMPLES[name]
    job = sample.job() | {"status": sample.running}
    job["metadata"] |= {"namespace": "team", "uid": "uid"}
    kind = MultiKueueAdapters(config, adapters_for(config.integrations, lambda *_: None)).of(job)
    assert kind.obstacle(job)
    kind.take_over(job)
    assert kind.obstacle(job) is None
    copy = kind.copy(job, common["workload"], "east")
    assert (sample.is_suspended(copy), "managedBy" in str(copy), "status" in copy) == (True, False, False)
    assert kind.workload_name(copy) == common["workload"].metadata["name"]
    assert not kind.adapter.is_active(with_status(job, kind.idle_status(job)).after)


@pytest.mark.parametrize("syncs", [True, False])
def test_a_ray_service_s_applications_reach_the_worker_unless_the_gate_is_off(common, syncs):
    gates = f"featureGates: {{MultiKueueRemoteSpecSync: {syncs}}}"
    config, sample = configured(f"integrations: {{frameworks: [ray.io/rayservice]}}\n{gates}"), SAMPLES["RayService"]
    kind = MultiKueueAdapters(config, adapters_for(config.integrations, lambda *_: None)).of(sample.job())
    after = kind.with_edits(sample.job(serveConfigV2="new"), sample.job(serveConfigV2="old"), common["workload"])
    assert after == sample.job(serveConfigV2="new" if syncs else "old")


def test_a_second_run_takes_back_nothing_that_the_api_server_holds_a_job_to():
    job = {"status": {"failed": 2, "startTime": "2030-01-01T00:00:00Z"}}
    doomed = [{"type": "FailureTarget", "status": "True"}]
    remote = {"status": {"active": 1, "failed": 1, "startTime": "2030-01-02T00:00:00Z", "conditions": doomed}}
    assert KIND.mirrored_status(job, remote) == {**job["status"], "active": 1}


@pytest.mark.parametrize(
    ("checks", "reason"),
    [
        ([{"name": "one"}], "Ready"),
        ([{"name": "one"}, {"name": "two"}], "MultipleMultiKueueAdmissionChecks"),
        ([{"name": "one", "onFlavors": ["a"]}], "MultiKueueAdmissionCheckAppliedPerFlavor"),
        ([{"name": "one"}, {"name": "nodes"}], "MultiKueueWithProvisioningRequest"),
    ],
)
def test_a_queue_is_inactive_if_its_checks_do_not_go_together(checks, reason):
    active = {"conditions": [{"type": "Active", "status": "True"}]}
    controllers = {"one": names.MULTIKUEUE_CHECK, "two": names.MULTIKUEUE_CHECK, "nodes": names.PROVISIONING_CHECK}
    known = {name: {"spec": {"controllerName": each}, "status": active} for name, each in controllers.items()}
    quotas = {"a": {"cpu": 1}, "b": {"cpu": 1}}
    queue = builders.cluster_queue("queue", quotas, admissionChecksStrategy={"admissionChecks": checks})
    assert cluster_queue_health(ClusterQueue(queue), quotas, known, {}).reason == reason

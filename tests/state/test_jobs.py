"""These tests take jobs through the rules, the cluster state and the engine, applying each write as it comes."""

import pytest

from kueue.api import names
from kueue.jobs import rules
from kueue.jobs.kinds.batch import BatchJob
from kueue.lifecycle import rules as life
from kueue.lifecycle.actions import Create, Delete, Write, next_step
from kueue.lifecycle.workload import Workload
from kueue.objects import dig
from kueue.objects.meta import finalizers_of
from kueue.objects.times import format_time
from kueue.state import decision_writes
from kueue.state.status.waiting import mark_waiting
from tests.support import builders as b
from tests.support.states import NOON, FedClusterState

ON_AND_OFF = pytest.mark.parametrize("on", [True, False], ids=["on", "off"])


class Rig:
    def __init__(self, queue=None, **gates):
        self.state = FedClusterState(f"featureGates: {gates}")
        self.jobs, self.keys, self.events = {}, {}, []
        self.state.put(b.flavor("f"), b.flavor("g"))
        self.add_queue("main", **(queue or {"f": {"cpu": 4}}))

    def add_queue(self, name, spec=None, **quotas):
        self.state.put(b.cluster_queue(name, quotas, **(spec or {})), b.local_queue(name, name))

    def submit(self, *jobs):
        for job in jobs:
            name = job["metadata"]["name"]
            job["metadata"] |= {"namespace": "team", "uid": name}
            job["spec"]["suspend"] = True
            self.jobs[name] = job
        self.settle()

    def workload(self, name):
        return self.state.workload(self.keys.get(name, ""))

    def running(self):
        return {name: job["spec"]["parallelism"] for name, job in self.jobs.items() if not job["spec"]["suspend"]}

    def why(self, name):
        return self.workload(name).message("QuotaReserved")

    def settle(self):
        for _ in range(100):
            if (write := next((step for step in self._steps() if isinstance(step, Write)), None)) is None:
                return
            self.take(write)
        raise AssertionError("the rules do not come to rest")

    def take(self, write):
        self.events += [notice.reason for notice in write.events]
        obj = write.obj if isinstance(write, Create | Delete) else write.after
        if isinstance(write, Create):
            self.keys[obj["metadata"]["labels"][names.JOB_UID]] = Workload(obj).key
            obj["metadata"]["creationTimestamp"] = format_time(NOON + len(self.events))
        if isinstance(write, Delete):
            obj["metadata"]["deletionTimestamp"] = format_time(NOON)
        if obj["kind"] == "Job":
            self.jobs[obj["metadata"]["name"]] = obj
        elif "deletionTimestamp" in obj["metadata"] and not finalizers_of(obj):
            self.state.drop(obj)
        else:
            self.state.put(obj)

    def _steps(self):
        state = self.state
        for name, job in self.jobs.items():
            common = BatchJob(), job, state.flavors, state.priority_classes, state.settings, NOON
            if (workload := self.workload(name)) is None:
                yield next_step(rules.WITHOUT_WORKLOAD, rules.JobContext(*common))
                continue
            yield next_step(rules.WITH_WORKLOAD, rules.QueuedJobContext(*common, workload))
            queues = state.local_queues[workload.local_queue], state.cluster_queues[workload.queue_name]
            yield next_step(life.RULES, life.WorkloadContext(workload, *queues, state.settings, NOON))
        state.decide(NOON, 100, 100)
        yield from (
            decision_writes.reservation(state, each.decision, NOON) for each in state.assumed.admissions.values()
        )
        yield from (decision_writes.preemption(state, key, NOON) for key in state.assumed.preemptions)
        yield from (mark_waiting(state, self.workload(name), NOON) for name in self.jobs)


@ON_AND_OFF
def test_succeeded_pods_free_quota_only_with_reclaimable_pods(on):
    rig = Rig(ReclaimablePods=on)
    rig.submit(b.job("wide", count=4), b.job("next", cpu=3))
    rig.jobs["wide"]["status"] = {"succeeded": 3}
    rig.settle()
    assert ("next" in rig.running(), bool(rig.workload("wide").reclaimable)) == (on, on)


@ON_AND_OFF
def test_pods_that_someone_else_reports_as_reclaimable_count_only_with_the_gate(on):
    state = Rig(ReclaimablePods=on).state
    state.put(b.workload("w", count=5) | {"status": {"reclaimablePods": [{"name": "main", "count": 1}]}})
    state.decide(NOON, 100, 100)
    assert bool(state.assumed.admissions) == on


@ON_AND_OFF
def test_an_admission_gate_holds_a_job_only_with_admission_gated_by(on):
    rig = Rig(AdmissionGatedBy=on)
    rig.submit(b.job("gated", annotations={names.ADMISSION_GATED_BY: "example.com/approval"}))
    assert (not rig.running(), "AdmissionGated" in rig.events) == (on, on)


@pytest.mark.parametrize("cpu", [1, 5], ids=["fits", "waits on"])
def test_a_directly_made_workload_is_told_once_of_its_gate_and_of_its_end(cpu):
    rig = Rig()
    state, workload = rig.state, b.workload("w", cpu=cpu)
    state.put(workload | {"metadata": {"name": "w", "annotations": {names.ADMISSION_GATED_BY: "example.com/a"}}})
    rig.take(mark_waiting(state, state.workload("team/w"), NOON))
    state.put(workload | {"status": state.workload("team/w").status})
    rig.settle()
    while write := mark_waiting(state, state.workload("team/w"), NOON):
        rig.take(write)
    assert [reason for reason in rig.events if "Gate" in reason] == ["AdmissionGated", "AdmissionGateCleared"]


@ON_AND_OFF
def test_pods_name_their_queues_only_with_assign_queue_labels_for_pods(on):
    rig = Rig(AssignQueueLabelsForPods=on)
    rig.submit(b.job("job"))
    queues = {names.LOCAL_QUEUE_NAME: "main", names.CLUSTER_QUEUE_NAME: "main"} if on else {}
    assert dig(rig.jobs["job"], "spec", "template", "metadata", "labels") == {names.POD_SET: "main", **queues}


@ON_AND_OFF
def test_a_job_shrinks_only_with_partial_admission(on):
    rig = Rig(PartialAdmission=on)
    rig.submit(b.job("wide", count=6, annotations={names.JOB_MIN_PARALLELISM: "2"}))
    assert rig.running() == ({"wide": 4} if on else {})
    assert ("minCount" in rig.workload("wide").pod_sets[0]) == on


@ON_AND_OFF
def test_equivalent_workloads_go_untried_only_with_scheduling_equivalence_hashing(on):
    rig = Rig(SchedulingEquivalenceHashing=on)
    rig.submit(b.job("first", cpu=5), b.job("twin", cpu=5))
    assert (bool(rig.why("first")), bool(rig.why("twin"))) == (True, not on)


@ON_AND_OFF
def test_a_head_that_loses_its_flavor_goes_on_from_the_next_only_with_preserved_scan_progress(on):
    rig = Rig(FlavorFungibilityPreserveScanProgress=on)
    rig.state.put(b.cohort("all", {"f": {"cpu": 3}}))
    for name in "ab":
        rig.add_queue(name, {"cohortName": "all"}, f={"cpu": 0}, g={"cpu": 0})
    rig.settle()
    shrinks = {names.JOB_MIN_PARALLELISM: "1"}
    rig.submit(b.job("winner", "a", cpu=2), b.job("loser", "b", count=2, annotations=shrinks))
    # Only a scan that starts again from the first flavor sees at once that one Pod still fits there.
    assert rig.running() == ({"winner": 1} if on else {"winner": 1, "loser": 1})


def test_a_preempted_job_gets_its_size_back_and_keeps_its_quota_until_its_pods_are_gone():
    rig = Rig({"f": {"cpu": 4}, "spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}})
    rig.state.put(b.priority_class("high", 10))
    rig.submit(b.job("low", count=6, annotations={names.JOB_MIN_PARALLELISM: "2"}))
    rig.jobs["low"]["status"] = {"active": 4}
    rig.submit(b.job("high", cpu=2, labels={names.PRIORITY_CLASS: "high"}))
    assert (rig.running(), rig.jobs["low"]["spec"]["parallelism"]) == ({}, 6)
    rig.jobs["low"]["status"] = {}
    rig.settle()
    assert rig.running() == {"low": 2, "high": 1}


@pytest.mark.parametrize("behind_an_equal", [False, True])
def test_a_moved_job_stops_showing_what_its_old_queue_lacked(behind_an_equal):
    rig = Rig()
    rig.add_queue("other", g={"cpu": 1})
    rig.submit(b.job("ahead", "other", cpu=5 if behind_an_equal else 1), b.job("big", cpu=5))
    assert "flavor f" in rig.why("big")
    rig.jobs["big"]["metadata"]["labels"][names.QUEUE_NAME] = "other"
    rig.settle()
    assert "flavor g" in rig.why("big")


@pytest.mark.parametrize("verdict", ["SuccessCriteriaMet", "FailureTarget"])
@pytest.mark.parametrize("known_at_the_stop", [True, False])
def test_a_job_that_ends_as_it_is_stopped_has_a_start_time_and_is_not_started_again(verdict, known_at_the_stop):
    def set_active(active):
        draft = rig.workload("j").draft()
        draft.spec["active"] = active
        rig.state.put(draft.obj)
        rig.settle()

    rig, started = Rig(), format_time(NOON)
    ending = {"conditions": [{"type": verdict, "status": "True", "lastTransitionTime": started}]}
    rig.submit(b.job("j"))
    rig.jobs["j"]["status"] = {"startTime": started, **(ending if known_at_the_stop else {})}
    set_active(False)
    assert ("startTime" in rig.jobs["j"]["status"]) == known_at_the_stop
    assert not rig.workload("j").reserved
    rig.jobs["j"]["status"] |= ending
    set_active(True)
    assert rig.jobs["j"]["status"]["startTime"] == started
    assert not rig.running()

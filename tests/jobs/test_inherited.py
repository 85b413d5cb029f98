"""These tests cover running jobs whose Workloads Kueue made, and counted differently from us."""

import pytest

from kueue.api import names
from kueue.jobs import rules, slices, wanted
from kueue.jobs.kinds.ray import RayCluster
from kueue.lifecycle import transitions
from kueue.lifecycle.actions import Create, Edit, EditStatus, next_step
from kueue.lifecycle.priority import PriorityClasses
from kueue.lifecycle.settings import Settings
from kueue.lifecycle.slices import counts_of, is_elastic
from kueue.lifecycle.workload import Workload
from kueue.objects.conditions import set_condition
from tests.support.kinds import SAMPLES

ADAPTER = RayCluster(lambda *_: None)
SETTINGS = Settings(pods_ready=None)


class Running:
    """A RayCluster of two workers. `kueues` is what its Workload says of them instead."""

    def __init__(self, annotations=None, *, made_by_kueue=True, **kueues):
        self.job = SAMPLES["RayCluster"].job(annotations=annotations) | {"status": {"state": "ready"}}
        self.job["metadata"] |= {"namespace": "team", "uid": "1", "generation": 1}
        self.workload = Workload(wanted.wanted_workload(ADAPTER, self.job, {}, SETTINGS))
        self.workload.metadata["creationTimestamp"] = "2026-01-01T00:00:00Z"
        self.workload.metadata["ownerReferences"][0]["blockOwnerDeletion"] = made_by_kueue
        self.workload.pod_sets[1].update(kueues)
        admit(self.workload)

    def scale(self, workers):
        self.job["spec"]["workerGroupSpecs"][0]["replicas"] = workers

    def settle(self):
        """Make the edits that the rules ask for, and return any other step."""
        while True:
            common = ADAPTER, self.job, {}, PriorityClasses({}, {}), SETTINGS, 0.0
            if is_elastic(self.job):
                step = slices.step(rules.JobContext(*common), [self.workload])
            else:
                step = next_step(rules.WITH_WORKLOAD, rules.QueuedJobContext(*common, self.workload))
            if not isinstance(step, Edit | EditStatus):
                return step
            if step.after["kind"] == "Workload":
                self.workload = Workload(step.after)
            else:
                self.job = step.after

    @property
    def runs(self):
        self.settle()
        return not ADAPTER.is_suspended(self.job)


def admit(workload):
    workload.obj["status"] = {"admission": {"clusterQueue": "q", "podSetAssignments": []}}
    for kind in ("QuotaReserved", "Admitted"):
        set_condition(workload.obj, kind, True, kind, "", 0)


NO_REQUESTS = {"spec": {"containers": [{"name": "main"}]}}


@pytest.mark.parametrize("kueues", [{}, {"count": 1}, {"template": NO_REQUESTS}, {"name": "other"}])
def test_it_runs_on_until_it_is_changed(kueues):
    cluster = Running(**kueues)
    assert cluster.runs
    cluster.scale(3)
    assert not cluster.runs


def test_no_allowance_is_made_for_a_workload_of_our_own():
    assert not Running(made_by_kueue=False, count=1).runs


def test_after_an_eviction_the_same_workload_waits_at_the_true_size():
    cluster = Running(count=1)
    assert cluster.runs
    cluster.workload = Workload(transitions.evict(cluster.workload, "Preempted", "", 0).after)
    assert cluster.settle() is None
    assert not cluster.runs
    assert (cluster.workload.reserved, counts_of(cluster.workload)) == (False, {"head": 1, "small": 2})


def test_an_elastic_one_can_grow():
    cluster = Running({names.ELASTIC_JOB: "true"}, template=NO_REQUESTS)
    assert cluster.runs
    cluster.scale(3)
    growth = cluster.settle()
    assert isinstance(growth, Create)
    cluster.workload = Workload(growth.obj)
    cluster.workload.metadata["creationTimestamp"] = "2026-01-01T00:00:01Z"
    admit(cluster.workload)
    assert cluster.runs
    assert counts_of(cluster.workload) == {"head": 1, "small": 3}

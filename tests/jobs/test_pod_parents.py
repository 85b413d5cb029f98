"""These tests check what is written on the Pods of each kind of parent, and what is refused."""

import pytest

from kueue.api import names
from kueue.jobs import validation
from kueue.jobs.pods.membership import workload_key
from kueue.jobs.pods.parents import Deployment, LeaderWorkerSet, StatefulSet
from kueue.lifecycle.pod import Pod
from kueue.objects import annotations_of, builtin
from kueue.objects.meta import owner_reference
from tests.support.pods import STATEFUL_SETS, leader_worker_set, parent, pod


def stored(obj, uid):
    return {**obj, "metadata": {**obj["metadata"], "namespace": "default", "uid": uid}}


def made_by(stateful_set, name):
    made = stored(pod(name, None), "")
    made["metadata"]["ownerReferences"] = [owner_reference(stored(parent(STATEFUL_SETS, stateful_set), ""))]
    return made


def test_pods_join_the_workloads_that_kueue_made_for_the_same_objects():
    plain = stored(pod("plain"), "973cc7c7-3088-4100-b8c9-1e8b9de5f021")
    member, leader, worker = made_by("db", "db-1"), made_by("llm", "llm-0"), made_by("llm-0", "llm-0-1")
    StatefulSet().mark_pod(member, stored(parent(STATEFUL_SETS, "db", 2), "339f6c6d-fc33-4fa4-bfea-0bb5261aed62"), {})
    llm = stored(leader_worker_set("llm", 1, 2, leader_cpu=1), "b4575be6-92fc-43f4-a0e1-e289c5849884")
    for each in (leader, worker):
        LeaderWorkerSet().mark_pod(each, llm, {})
    memberships = [
        (workload_key(Pod(each)), annotations_of(each).get(names.ROLE_HASH)) for each in (plain, member, leader, worker)
    ]
    assert memberships == [
        ("default/pod-plain-0174a", None),
        ("default/statefulset-db-330e0", "main"),
        ("default/leaderworkerset-llm-0-b1075", "leader"),
        ("default/leaderworkerset-llm-0-b1075", "worker"),
    ]


def database(replicas, **options):
    return parent(STATEFUL_SETS, "db", replicas, **options)


def gated_deployment():
    web = parent(builtin.DEPLOYMENTS, "web")
    web["metadata"]["annotations"] = {names.ADMISSION_GATED_BY: "example.com/budget"}
    return web


@pytest.mark.parametrize(
    ("kind", "old", "new", "paths"),
    [
        (StatefulSet, database(2), database(2, cpu=2), ["spec.template.spec"]),
        (StatefulSet, database(2), database(0, cpu=2), []),
        (StatefulSet, database(0), database(5, cpu=2), []),
        (StatefulSet, database(2), database(2, queue="other"), []),
        (StatefulSet, database(2), database(2, queue=None), [f"metadata.labels[{names.QUEUE_NAME}]"]),
        (
            StatefulSet,
            None,
            database(1, labels={names.PREBUILT_WORKLOAD: "w"}),
            [f"metadata.labels[{names.PREBUILT_WORKLOAD}]"],
        ),
        (Deployment, None, gated_deployment(), [f"metadata.annotations[{names.ADMISSION_GATED_BY}]"]),
        (Deployment, gated_deployment(), gated_deployment(), []),
        (LeaderWorkerSet, leader_worker_set("a", 1, 2), leader_worker_set("a", 9, 2), []),
        (
            LeaderWorkerSet,
            leader_worker_set("a", 1, 2),
            leader_worker_set("a", 1, 2, leader_cpu=1),
            ["spec.leaderWorkerTemplate"],
        ),
        (LeaderWorkerSet, None, leader_worker_set("a", 10_001, 2), ["spec.replicas"]),
    ],
)
def test_a_parent_is_refused_only_what_its_workloads_could_not_follow(kind, old, new, paths):
    assert [error.path for error in validation.problems(kind(), new, old)] == paths

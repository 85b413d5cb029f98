"""The webhook port answers anyone, so a reply holds no name or figure that its request did not."""

import base64
import json
import re

import pytest

from kueue.api import names
from kueue.api.frameworks import FRAMEWORKS
from kueue.install.webhooks import CHILD_PATHS
from kueue.jobs.kinds.trainjob import PATCH_MANAGER
from kueue.jobs.pods.parents import growth_errors
from kueue.lifecycle.priority import MissingClass
from kueue.objects import builtin
from kueue.objects.patches import clone, merged
from kueue.state.status.hints import local_queue_hint, priority_class_hint
from tests.support import builders as b
from tests.support import kinds, pods
from tests.support.reviews import JOBS, webhooks
from tests.support.states import FedClusterState

# Every stored name that no request gives has "secret" in it, and every stored figure has 777.
SECRET = re.compile("secret|777", re.IGNORECASE)


def owned_by(owner):
    reference = {field: owner[field] for field in ("apiVersion", "kind")}
    name = owner["metadata"]["name"]
    return {"metadata": {"ownerReferences": [{**reference, "name": name, "uid": name, "controller": True}]}}


def stored(obj):
    return merged(obj, {"metadata": {"namespace": "team", "uid": obj["metadata"]["name"]}})


def naming(job, **labels):
    return merged(job, {"metadata": {"labels": labels}})


def told(reply):
    return json.dumps(reply | {"patch": base64.b64decode(reply.get("patch", "")).decode()})


@pytest.fixture(scope="module")
async def server():
    quota = {"secret-flavor": {"cpu": 777, "secret.io/gpu": 777}}
    async with webhooks() as server:
        server.state.put(
            b.flavor("secret-flavor"),
            b.cohort("secret-cohort", quota),
            b.cluster_queue("secret-queue", quota, cohortName="secret-cohort"),
            b.cluster_queue("known", quota),
            b.local_queue("secret-local", "secret-queue"),
            b.local_queue("guessed", "secret-queue"),
            b.local_queue("busy", "known"),
            b.local_queue("dangling", "secret-gone"),
            b.priority_class("secret-class", 777),
            b.workload("running", "busy", cpu=777),
        )
        server.state.schedule()
        yield server


REQUESTS = {
    "a mistyped flavor": b.cluster_queue("new", {"secrt-flavor": {"cpu": 1}}),
    "a mistyped cohort": b.cluster_queue("new", cohortName="secrt-cohort"),
    "a mistyped parent": b.cohort("new", parentName="secrt-cohort"),
    "a mistyped ClusterQueue": b.local_queue("new", "secrt-queue"),
    "a cut": b.cluster_queue("known", {"spot": {"cpu": 1}}),
    "a budget": merged(b.local_queue("new", "known"), {"metadata": {"annotations": {names.BUDGET: "memory=1"}}}),
    "a large Workload": b.workload("new", "guessed", cpu=9999),
    "a large Job": b.job("new", "guessed", cpu=9999),
    "a mistyped class": b.job("new", "guessed", labels={names.PRIORITY_CLASS: "secrt-class"}),
    **{
        f"a {kind} in the queue {queue}": naming(job, **{names.QUEUE_NAME: queue})
        for kind, job in JOBS.items()
        for queue in ("secrt-local", "dangling")
    },
}


@pytest.mark.parametrize("obj", REQUESTS.values(), ids=REQUESTS)
async def test_a_reply_tells_nothing_of_the_stored_queues(server, obj):
    suspended = merged(obj, {"spec": {"suspend": True, "runPolicy": {"suspend": True}}})
    for action in ("validate",) if obj["kind"] == "LocalQueue" else ("mutate", "validate"):
        for variant in (obj, suspended):
            assert not SECRET.search(told(await server.review(action, variant)))


async def test_the_refusal_of_a_deep_cohort_does_not_tell_the_depth(server):
    server.state.put(*(b.cohort(f"level-{n}", parentName=f"level-{n + 1}") for n in range(120)))
    reply = await server.review("validate", b.cohort("new", parentName="level-0"))
    assert re.findall(r"\d+", reply["status"]["message"]) == ["100"]


async def test_the_refusal_of_a_childs_edit_does_not_name_its_ancestors():
    wrapper = stored(merged(kinds.SAMPLES["AppWrapper"].job(), {"metadata": {"name": "secret-wrapper"}}))
    jobset = stored(merged(kinds.SAMPLES["JobSet"].job(), owned_by(wrapper)))
    job = stored(merged(b.job("part", None), owned_by(jobset)))
    deployment = stored(merged(pods.parent(builtin.DEPLOYMENTS, "web"), owned_by(wrapper)))
    scale = {"kind": "Scale", "metadata": {"namespace": "team", "name": "web"}, "spec": {"replicas": 99}}
    async with webhooks(wrapper, jobset, deployment) as server:
        for request in (
            {"object": merged(job, {"spec": {"parallelism": 99, "completions": 99}}), "oldObject": job},
            {"object": scale, "resource": {"resource": "deployments"}},
        ):
            reply = await server.post(CHILD_PATHS["validate"], **request)
            assert not reply["allowed"]
            assert not SECRET.search(told(reply))
        assert "pod set" not in told(reply)


def test_the_refusal_of_a_stateful_sets_growth_does_not_tell_its_size():
    state = FedClusterState()
    state.put(b.flavor("spot"), b.cluster_queue("main", {"spot": {"cpu": 999}}), b.local_queue("main", "main"))
    state.put(b.make(builtin.NAMESPACES, "team"), b.workload("db", count=777))
    state.schedule()
    running = {"spec": {"replicas": 777}, "status": {"replicas": 777}}
    [error] = growth_errors(running, 999, state.workload("team/db"))
    assert not SECRET.search(str(error))


async def test_the_refusal_of_a_train_job_does_not_describe_its_runtime():
    sample = kinds.SAMPLES[FRAMEWORKS["trainer.kubeflow.org/trainjob"].kind]
    runtime = clone(sample.needs[0])
    runtime["spec"]["template"]["spec"]["replicatedJobs"][0]["name"] = "secret_name"
    async with webhooks(runtime) as server:
        reply = await server.review("validate", sample.job())
    assert not reply["allowed"]
    assert not SECRET.search(told(reply))


@pytest.mark.parametrize("keeps_the_patch", [True, False])
async def test_the_patch_of_a_train_job_copies_nothing_from_its_runtime(keeps_the_patch):
    sample = kinds.SAMPLES["TrainJob"]
    runtime = clone(sample.needs[0])
    replicated = runtime["spec"]["template"]["spec"]["replicatedJobs"][0]
    replicated["template"]["spec"]["template"]["spec"] |= {
        "tolerations": [{"key": "secret-taint", "operator": "Exists"}],
        "schedulingGates": [{"name": "secret.io/gate"}],
    }
    placed = {
        "metadata": {"annotations": {names.WORKLOAD: "admitted"}},
        "spec": {"tolerations": [{"key": "spot", "operator": "Exists"}], "schedulingGates": [{"name": "own.io/gate"}]},
    }
    jobs = [{"name": replicated["name"], "template": {"spec": {"template": placed}}}]
    ours = {"manager": PATCH_MANAGER, "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}}}
    running = merged(sample.job(), {"spec": {"suspend": False, "runtimePatches": [ours]}})
    edited = running if keeps_the_patch else merged(running, {"spec": {"runtimePatches": None}})
    async with webhooks(runtime) as server:
        reply = await server.review("mutate", edited, running)
    assert not SECRET.search(told(reply))
    assert ("spot" in told(reply)) != keeps_the_patch


def test_a_hint_suggests_only_what_the_jobs_namespace_may_use():
    state = FedClusterState()
    kept = merged(b.priority_class("urgent-secret", 1), {"metadata": {"annotations": {names.NAMESPACES: "other"}}})
    elsewhere = merged(b.local_queue("secret", "main"), {"metadata": {"namespace": "other"}})
    state.put(kept, elsewhere, b.local_queue("research", "main"))
    absent = MissingClass("WorkloadPriorityClass", "urgent-secrt")
    assert (local_queue_hint(state, "team/secrt"), priority_class_hint(state, absent, "team")) == ("", "")
    assert local_queue_hint(state, "team/reserch") == " (did you mean research?)"
    assert priority_class_hint(state, absent, "other") == " (did you mean urgent-secret?)"

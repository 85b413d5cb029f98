"""This module builds Pods and their parents, and has the checks that tests often make on them."""

from kueue.api import names
from kueue.api.frameworks import FRAMEWORKS
from kueue.api.resources import WORKLOADS
from kueue.lifecycle.pod import Pod
from kueue.objects import builtin, dig
from kueue.objects.conditions import is_true
from kueue.objects.meta import is_deleting, owner_reference
from kueue.sandbox.nodes import OUTCOME, RUN_SECONDS
from tests.support.builders import make, pod_template
from tests.support.waiting import eventually

STATEFUL_SETS = FRAMEWORKS["statefulset"]
LEADER_WORKER_SETS = FRAMEWORKS["leaderworkerset.x-k8s.io/leaderworkerset"]


def pod(name, queue="main", *, cpu=1, group=None, of=None, labels=None, annotations=None, **spec):
    """`of` is the size of its group."""
    labels = _queued(queue, {**({names.POD_GROUP: group} if group else {}), **(labels or {})})
    annotations = {**({} if of is None else {names.POD_GROUP_TOTAL: str(of)}), **(annotations or {})}
    return make(builtin.PODS, name, labels=labels, annotations=annotations, **pod_template({"cpu": cpu}, **spec))


def group(name, size, queue="main", **options):
    return [pod(f"{name}-{index}", queue, group=name, of=size, **options) for index in range(size)]


def started_by(workload, name, pod_set=None, *, owner=None):
    """Build a Pod as an operator would make it from the templates of the Workload's running job."""
    labels = {names.POD_SET: pod_set or workload["spec"]["podSets"][0]["name"]}
    made = pod(name, None, labels=labels, annotations={names.WORKLOAD: workload["metadata"]["name"]})
    if owner is not None:
        made["metadata"]["ownerReferences"] = [owner_reference(owner)]
    return made


def server_template(app, cpu=1, outcome=None):
    template = pod_template({"cpu": cpu}, restartPolicy="Always")
    return {**template, "metadata": {"labels": {"app": app}, "annotations": {OUTCOME: outcome} if outcome else {}}}


def parent(resource, name, replicas=1, queue="main", *, cpu=1, outcome=None, labels=None, **spec):
    """Build a Deployment or a StatefulSet."""
    pods = {"selector": {"matchLabels": {"app": name}}, "template": server_template(name, cpu, outcome)}
    return make(resource, name, labels=_queued(queue, labels), spec={"replicas": replicas, **pods, **spec})


def leader_worker_set(name, replicas, size, queue="main", *, cpu=1, leader_cpu=None, **spec):
    templates = {"size": size, "workerTemplate": server_template(name, cpu)}
    if leader_cpu:
        templates["leaderTemplate"] = server_template(name, leader_cpu)
    spec = {"replicas": replicas, "leaderWorkerTemplate": templates, **spec}
    return make(LEADER_WORKER_SETS, name, labels=_queued(queue), spec=spec)


def is_gated(pod):
    return Pod(pod).is_gated


def is_ready(pod):
    return is_true(pod, "Ready") and not is_deleting(pod)


def named_workload(name):
    return make(WORKLOADS, name)


async def end(cluster, pod, outcome="Succeeded"):
    await cluster.patch(pod, {"metadata": {"annotations": {RUN_SECONDS: "0", OUTCOME: outcome}}})
    await cluster.until(pod, lambda now: dig(now, "status", "phase") == outcome)


async def settles(cluster, app, *, ready=0, gated=0, holds=lambda pod: True):
    """Wait until these are all the app's Pods, and return them."""

    async def check():
        pods = await cluster.client.list(builtin.PODS, cluster.namespace, f"app={app}")
        assert (sum(map(is_ready, pods)), sum(map(is_gated, pods)), len(pods)) == (ready, gated, ready + gated)
        assert all(map(holds, pods))
        return [pods]

    return (await eventually(check))[0]


async def workloads_number(cluster, count):
    async def check():
        found = await cluster.client.list(WORKLOADS, cluster.namespace)
        assert len(found) == count
        return [found]

    return (await eventually(check))[0]


def _queued(queue, labels=None):
    return {**({names.QUEUE_NAME: queue} if queue else {}), **(labels or {})}

"""This module submits a job of every other kind in Kueue's default configuration, in the namespace `others`."""

from kueue.api import resources
from kueue.objects import builtin, dig, key_of
from kueue.objects.conditions import is_true
from tests.support import builders, kinds, pods
from tests.support.pods import is_gated

NAMESPACE = "others"
IMAGE = "registry.example.com/base:1"
SAMPLES = [
    kinds.SAMPLES[kind] for kind in ("JobSet", "MPIJob", "TrainJob", "RayCluster", "RayJob", "RayService", "AppWrapper")
]
LWS_DEFAULTS = {"rolloutStrategy": {"type": "RollingUpdate"}, "startupPolicy": "LeaderCreated"}  # By its webhook.
PODS_OF_A_SET = 5
WORKLOADS_OF_A_SET = len(SAMPLES) + 5


async def install_crds(client):
    for resource in (*(sample.resource for sample in SAMPLES), pods.LEADER_WORKER_SETS):
        await kinds.install(client, resource)


async def make_queue(cluster):
    await cluster.create(builders.make(builtin.NAMESPACES, NAMESPACE))
    await cluster.create(
        builders.cluster_queue(NAMESPACE, {"spot": {"cpu": 100, "memory": "100Gi"}}),
        builders.local_queue("main", NAMESPACE, namespace=NAMESPACE),
    )
    await _create(cluster, [obj for sample in SAMPLES for obj in sample.needs])


async def submit_a_set(cluster, name):
    small = {"cpu": "10m"}
    with_pods = [
        pods.pod(f"{name}-pod", **small),
        *pods.group(f"{name}-group", 2, **small),
        pods.parent(builtin.DEPLOYMENTS, f"{name}-deployment", **small),
        pods.parent(pods.STATEFUL_SETS, f"{name}-statefulset", **small),
    ]
    for obj in with_pods:
        (dig(obj, "spec", "template") or obj)["spec"]["containers"][0]["image"] = IMAGE
    leaders = pods.leader_worker_set(f"{name}-lws", 1, 2, **LWS_DEFAULTS)
    await _create(cluster, [*with_pods, leaders, *(sample.job(name) for sample in SAMPLES)])


async def _create(cluster, objects):
    for obj in objects:
        await cluster.create(obj | {"metadata": obj["metadata"] | {"namespace": NAMESPACE}})


async def standing(client, sets):
    """Return the state of every job and Workload here, once that many sets of jobs run."""
    workloads, running = [await client.list(resource, NAMESPACE) for resource in (resources.WORKLOADS, builtin.PODS)]
    jobs = [(sample, job) for sample in SAMPLES for job in await client.list(sample.resource, NAMESPACE)]
    assert not [key_of(each) for each in workloads if not is_true(each, "Admitted") or is_true(each, "Finished")]
    assert len(workloads) == sets * WORKLOADS_OF_A_SET, list(map(key_of, workloads))
    assert not [job["kind"] for sample, job in jobs if sample.is_suspended(job)]
    assert [(is_gated(pod), pod["status"]["phase"]) for pod in running] == [(False, "Running")] * sets * PODS_OF_A_SET
    return {
        **{f"Workload {key_of(each)}": (each["metadata"]["uid"], each["status"]["admission"]) for each in workloads},
        **{f"Pod {key_of(pod)}": pod["metadata"]["uid"] for pod in running},
        **{f"{job['kind']} {key_of(job)}": job["metadata"]["generation"] for _, job in jobs},
    }

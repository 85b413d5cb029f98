"""This module checks what goes on and what stops while every replica is down. docs/operations.md lists the same."""

import asyncio
import itertools
import signal
import time

from kueue.api import resources
from kueue.kube.client.errors import Undecided
from kueue.objects import builtin, dig, key_of
from kueue.objects.conditions import is_true
from tests.chaos.stream import STANDING, standing_jobs
from tests.chaos.world import patiently
from tests.support import builders, pods
from tests.support.live.cluster import resource_of

_EDIT = {"metadata": {"labels": {"edited": "yes"}}}
_VISIBILITY = f"/apis/{resources.VISIBILITY_GROUP}/v1beta2"


async def outage(world, seconds):
    """Take every replica down for this long, and return how many rounds of unqueued work went through."""
    client, doomed = world.client, builders.make(builtin.NAMESPACES, "doomed")
    await world.come_to_rest()
    (leaving, running, waiting), began = await world.standing(), time.monotonic()
    for replica in world.replicas:
        replica.held_down = True
        replica.end(signal.SIGKILL)
        await replica.wait()
    await patiently(lambda: _visibility_is_stale(world))
    await world.create(doomed)
    await client.delete(builtin.NAMESPACES, key_of(doomed))
    await client.delete(builtin.JOBS, leaving)  # Its quota would now do for the one that waits.
    await _check_refusals(world, waiting)
    for rounds in itertools.count(1):
        await _use_unqueued(world, f"free-{rounds}")
        if (left := began + seconds - time.monotonic()) <= 0:
            break
        await asyncio.sleep(min(left, 10))

    async def deletion_is_stuck():
        return is_true(await world.find(doomed), "NamespaceDeletionDiscoveryFailure")

    await patiently(deletion_is_stuck)
    assert (await client.get(builtin.JOBS, waiting))["spec"]["suspend"]
    assert not await client.list(builtin.PODS, STANDING, f"job-name={waiting.partition('/')[2]}")
    assert (await client.get(builtin.JOBS, running))["status"]["ready"] == 1
    await _recover(world, waiting, doomed)
    return rounds


async def _visibility_is_stale(world):
    """The API server serves the discovery that it last got until its next check, which any change brings forward."""
    accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
    stamp = {"metadata": {"annotations": {"checked-at": str(time.time())}}}
    for service in world.installation.of_kind(builtin.API_SERVICES.kind):
        await world.client.merge_patch(builtin.API_SERVICES, key_of(service), stamp)
    groups = (await world.client.request("GET", "/apis", accept=accept))["items"]
    [group] = [each for each in groups if key_of(each) == resources.VISIBILITY_GROUP]
    return all(version["freshness"] == "Stale" for version in group["versions"])


async def _use_unqueued(world, name):
    client, deployment = world.client, pods.parent(builtin.DEPLOYMENTS, name, queue=None)
    objects = [builders.job(name, queue=None), pods.pod(name, None), deployment]
    for obj in objects:
        await client.create(resource_of(obj), obj)
        await client.merge_patch(resource_of(obj), f"default/{name}", _EDIT)
    await client.merge_patch(builtin.DEPLOYMENTS, f"default/{name}", {"spec": {"replicas": 2}})

    async def all_run():
        job, pod, scaled = [await client.get(resource_of(obj), f"default/{name}") for obj in objects]
        return dig(job, "status", "ready") and pods.is_ready(pod) and dig(scaled, "status", "readyReplicas") == 2

    await patiently(all_run)
    for obj in objects:
        await client.delete(resource_of(obj), f"default/{name}")


async def _check_refusals(world, waiting):
    client = world.client
    workload = key_of((await client.list(resources.WORKLOADS, STANDING))[0])
    stopped = {
        "a new queued Job": lambda: client.create(builtin.JOBS, builders.job("new", namespace=STANDING)),
        "a new queued Pod": lambda: client.create(builtin.PODS, pods.pod("new")),
        "unsuspending a Job": lambda: client.merge_patch(builtin.JOBS, waiting, {"spec": {"suspend": False}}),
        "an edit of a queued Job": lambda: client.merge_patch(builtin.JOBS, waiting, _EDIT),
        "an edit of a Workload": lambda: client.merge_patch(resources.WORKLOADS, workload, _EDIT),
        "an edit of a ClusterQueue": lambda: client.merge_patch(resources.CLUSTER_QUEUES, STANDING, _EDIT),
        "an edit of a Cohort": lambda: client.merge_patch(resources.COHORTS, "all", _EDIT),
        "an edit of a flavor": lambda: client.merge_patch(resources.RESOURCE_FLAVORS, "default", _EDIT),
        "a v1beta1 read": lambda: client.request("GET", f"/apis/{resources.GROUP}/v1beta1/clusterqueues/{STANDING}"),
        "discovery of the visibility API": lambda: client.request("GET", _VISIBILITY),
        "visibility": lambda: client.request("GET", f"{_VISIBILITY}/clusterqueues/{STANDING}/pendingworkloads"),
    }
    for what, attempt in stopped.items():
        try:
            await attempt()
        except Undecided:  # A 5xx. Any other refusal is not the outage's.
            continue
        raise AssertionError(f"{what} went through")
    assert STANDING in (await world.plane.kubectl("get", "clusterqueues,workloads", "--all-namespaces")).stdout


async def _recover(world, waiting, doomed):
    async def has_caught_up():
        started = not (await world.client.get(builtin.JOBS, waiting))["spec"]["suspend"]
        return await world.installation.api_services_are_available() and started and not await world.find(doomed)

    for replica in world.replicas:
        replica.held_down = False
    await patiently(has_caught_up)
    await world.create(*standing_jobs())

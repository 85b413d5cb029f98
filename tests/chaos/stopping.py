"""These faults stop a running Job whose Pod takes time to end, while other Jobs wait for its quota.

Each returns while the Pod is still there, so the next fault hits a manager that must go on charging for it.
"""

import contextlib
import secrets
from functools import partial

from kueue.api.names import JOB_UID, PRIORITY_CLASS
from kueue.api.resources import WORKLOADS
from kueue.kube.client.errors import NotFound
from kueue.objects import key_of
from kueue.objects.builtin import JOBS, NODES, PODS
from kueue.objects.meta import is_deleting, owners_of
from kueue.sandbox.nodes import node
from tests.chaos.stream import TEAMS
from tests.chaos.world import FaultHadNoEffect, patiently
from tests.support import builders, pods
from tests.support.live import termination

RUN_SECONDS = 5
STOP_SECONDS = 3
_RESERVED = {"key": "example.com/doomed", "effect": "NoSchedule"}


async def delete_job_in_background(world):
    return await _delete_job(world, "Background", is_deleting)


async def delete_job_in_foreground(world):
    return await _delete_job(world, "Foreground", is_deleting)


async def delete_job_and_orphan_its_pod(world):
    return await _delete_job(world, "Orphan", lambda pod: not owners_of(pod))


async def deactivate_workload(world):
    job, pod = await _start_victim(world)
    selector = f"{JOB_UID}={job['metadata']['uid']}"

    async def set_active(active):
        for workload in await world.client.list(WORKLOADS, job["metadata"]["namespace"], selector):
            with contextlib.suppress(NotFound):
                await world.client.merge_patch(WORKLOADS, key_of(workload), {"spec": {"active": active}})
        return True

    await patiently(partial(set_active, False))
    try:
        await _runs_on(world, pod, is_deleting)
    finally:
        await patiently(partial(set_active, True))
    return f"{key_of(pod)} was still stopping when its Workload was activated again"


async def kill_node(world):
    """Kill the node of a running Pod. The Node is removed later, which ends the Pod."""
    doomed = node(f"doomed-{secrets.token_hex(3)}", taints=[_RESERVED])
    await world.create(doomed)
    job, pod = await _start_victim(world, nodeSelector=doomed["metadata"]["labels"], tolerations=[_RESERVED])

    async def kill():
        await termination.kill_node(world, doomed)
        return True

    await patiently(kill)
    world.later(world.dead_node_seconds, partial(_delete, world, NODES, doomed))
    await _remove_victim(world, job, "Background")
    await _runs_on(world, pod, is_deleting)
    return f"{key_of(pod)} was left in Terminating on {key_of(doomed)}"


async def _delete_job(world, policy, was_hit):
    job, pod = await _start_victim(world)
    await _remove_victim(world, job, policy)
    await _runs_on(world, pod, was_hit)
    return f"{key_of(pod)} ran on after its Job was deleted with the policy {policy}"


async def _start_victim(world, **pod_spec):
    """Return a new Job and its Pod, once that runs."""
    name, team = f"victim-{secrets.token_hex(3)}", world.chance.choice(TEAMS)
    job = builders.job(name, namespace=team, seconds=RUN_SECONDS, labels={PRIORITY_CLASS: "high"}, pod=pod_spec)
    await world.create(termination.slow_to_stop(job, STOP_SECONDS, grace_period=STOP_SECONDS))

    async def started():
        found = await world.client.list(PODS, team, f"job-name={name}")
        if key_of(job) in world.stream.completed:
            raise FaultHadNoEffect("it ended before it was seen to run")
        return list(filter(pods.is_ready, found))

    pod, *_ = await patiently(started)
    return await patiently(partial(world.find, job)), pod


async def _remove_victim(world, job, policy):
    await _delete(world, JOBS, job, policy)
    world.stream.excuse_job(key_of(job))


async def _delete(world, resource, obj, policy="Background"):
    async def attempt():
        with contextlib.suppress(NotFound):
            await world.client.delete(resource, key_of(obj), propagation=policy)
        return True

    await patiently(attempt)


async def _runs_on(world, pod, was_hit):
    async def check():
        present = await world.find(pod)
        if present is None or present["status"]["phase"] != "Running":
            raise FaultHadNoEffect("its Pod had ended already")
        return was_hit(present)

    await patiently(check)

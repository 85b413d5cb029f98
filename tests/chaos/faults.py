"""This module defines the faults that the chaos tests inject.

Each one returns evidence that it took effect, or raises `FaultHadNoEffect`. None waits for the manager to recover.
"""

import asyncio
import base64
import contextlib
import os
import re
import signal
import ssl
from pathlib import Path

import aiohttp

from kueue.api import resources
from kueue.install.naming import Install
from kueue.kube.client.errors import NotFound
from kueue.objects import dig, key_of
from kueue.objects.builtin import CRDS, JOBS, NAMESPACES, SECRETS
from kueue.objects.conditions import is_true
from tests.chaos import stopping
from tests.chaos.stream import TEAMS, setting
from tests.chaos.world import FaultHadNoEffect, new_token, patiently
from tests.support import builders
from tests.support.live.cluster import resource_of
from tests.support.waiting import eventually

EFFECT_SECONDS = 90
_SECRET = f"{Install().namespace}/{Install().certificate_secret}"
# Any replica may review access, and keep the certificate and what trusts it.
_LEADERS_WRITE = re.compile(r"(?!GET)(?!.*(reviews|/secrets|webhookconfigurations|/apiservices|/customresourcedef))")


async def takes_effect(check, seconds=EFFECT_SECONDS):
    try:
        return await eventually(check, timeout=seconds)
    except AssertionError as error:
        raise FaultHadNoEffect(str(error)) from error


def _refusals(world, status):
    return sum(replica.proxy.statuses[status] for replica in world.replicas)


async def kill_leader(world):
    return f"the standby led after {await world.hand_over(signal.SIGKILL):.1f} s"


async def stop_leader(world):
    return f"the standby led after {await world.hand_over(signal.SIGTERM):.1f} s"


async def freeze_leader(world):
    """Freeze the leader while it has a write to retry, until it loses the Lease. Once resumed, it must not write."""
    leader, standby = await world.pair()
    proxy, pid, exits = leader.proxy, leader.pid, len(leader.exits)
    refused, proxy.refusing["PATCH /"] = proxy.statuses[429], 429
    try:
        await takes_effect(lambda: proxy.statuses[429] > refused)
        await _freeze_while_idle(leader, pid)
    finally:
        del proxy.refusing["PATCH /"]
    await patiently(lambda: standby.leads)
    await asyncio.sleep(world.chance.uniform(0, 1))  # For the new leader to decide something.
    before = len(proxy.requests)
    os.kill(pid, signal.SIGCONT)
    await patiently(lambda: len(leader.exits) > exits)
    late = [line for line in proxy.requests[before:] if _LEADERS_WRITE.match(line)]
    assert not late, f"the old leader wrote when it woke: {late}"
    return "the standby led; the old leader woke, wrote nothing, and exited"


async def _freeze_while_idle(leader, pid):
    """No Lease can stop a write that is frozen between its check and the wire. Only its version fences that one."""
    while leader.leads and leader.pid == pid:
        if "(sleeping)" in Path(f"/proc/{pid}/status").read_text():
            return os.kill(pid, signal.SIGSTOP)
        await asyncio.sleep(0.002)
    raise FaultHadNoEffect("it had lost the Lease already")


async def restart_api_server(world):
    await world.pair()  # The leader may lose its Lease meanwhile, and then only the standby has watches to resume.
    before = _refusals(world, 410)
    await world.plane.restart_api_server()
    await takes_effect(lambda: _refusals(world, 410) > before)
    return "watches ended with 410"


async def compact_etcd(world):
    """Compact etcd while the leader's watch is cut off, so that the watch cannot resume."""
    proxy = (await world.leader()).proxy
    before = proxy.statuses[410]
    await takes_effect(lambda: proxy.swallow("/batch/v1/jobs?"))
    for count in "12":
        stamp = {"metadata": {"annotations": {"compacted": f"{before}.{count}.{world.chance.random()}"}}}
        stored = await patiently(lambda stamp=stamp: world.client.merge_patch(NAMESPACES, "default", stamp))
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        revision = stored["metadata"]["resourceVersion"]
        await session.post(
            f"{world.plane.etcd_url}/v3/kv/compaction", json={"revision": revision}, ssl=world.plane.etcd_tls()
        )
    proxy.drop_connections("/batch/v1/jobs?")
    await takes_effect(lambda: proxy.statuses[410] > before, 20)
    return "the leader's watch of Jobs ended with 410"


async def drop_silently(world):
    replica = world.chance.choice(world.replicas)
    kind = world.chance.choice(["workloads", "jobs", "clusterqueues", "leases"])
    proxy, before = replica.proxy, replica.proxy.swallowed
    for connection in await takes_effect(lambda: proxy.swallow(f"/{kind}")):
        asyncio.get_running_loop().call_later(min(world.longest_silence, 3600), connection.cancel)
    await takes_effect(lambda: proxy.swallowed > before, 5)
    return f"replies on {kind} never reached the {'leader' if replica.leads else 'standby'}"


async def storm_of_429s(world):
    await world.leader()
    before = _refusals(world, 429)
    for replica in world.replicas:
        replica.proxy.refusing[""] = 429
    try:
        await asyncio.sleep(world.chance.uniform(1, 4))
        await takes_effect(lambda: _refusals(world, 429) >= before + 3)
    finally:
        for replica in world.replicas:
            del replica.proxy.refusing[""]
    return f"{_refusals(world, 429) - before} requests were refused"


async def rotate_token(world):
    """The API server remembers a revoked token for ten seconds, so the proxies refuse it in its place."""
    old, before = world.token_file.read_text(), _refusals(world, 401)
    world.token_file.write_text(await new_token(world.installation))
    for replica in world.replicas:
        replica.proxy.refusing[old] = 401
    await takes_effect(lambda: _refusals(world, 401) > before, 10)
    return "the old token got 401"


async def rotate_certificate(world):
    patch = {"data": {"tls.crt": None}}
    return await _rotate(world, "tls.crt", lambda: world.client.merge_patch(SECRETS, _SECRET, patch))


async def rotate_authority(world):
    return await _rotate(world, "ca.crt", lambda: world.client.delete(SECRETS, _SECRET))


async def _rotate(world, name, spoil):
    async def stored(key):
        return base64.b64decode(dig(await world.client.find(SECRETS, _SECRET), "data", key) or "").decode()

    async def is_served():
        replica = await world.leader()
        with contextlib.suppress(OSError):
            served = await asyncio.to_thread(ssl.get_server_certificate, (replica.host, replica.ports.webhook))
            return await stored(name) not in ("", old) and served == await stored("tls.crt")
        return False

    old = await patiently(lambda: stored(name))
    await patiently(spoil)
    await patiently(is_served)
    world.service.drop_connections()
    await patiently(lambda: world.client.create(JOBS, builders.job("probe", namespace=TEAMS[0]), dry_run=True))
    return f"a new {name} is served, and the API server trusts it"


def _of_kind(resource):
    return [obj for obj in setting() if obj["kind"] == resource.kind]


async def _in_use(world, namespaces=TEAMS):
    """Wait for unfinished Workloads in one of these, and return it with their number."""

    async def busy():
        listed = await world.client.list(resources.WORKLOADS)
        found = [each["metadata"]["namespace"] for each in listed if not is_true(each, "Finished")]
        return [(name, found.count(name)) for name in namespaces if name in found]

    return world.chance.choice(await patiently(busy))


async def _delete(world, resource, key, held=()):
    """Wait until it is gone. The finalizers of the `held` objects are taken off, as by an impatient administrator."""

    async def is_gone():
        with contextlib.suppress(NotFound):
            await world.client.delete(resource, key)
        for obj in held:
            with contextlib.suppress(NotFound):
                await world.client.merge_patch(resource_of(obj), key_of(obj), {"metadata": {"finalizers": None}})
        return await world.client.find(resource, key) is None

    await patiently(is_gone)


async def _delete_and_make_again(world, resource):
    team, count = await _in_use(world)
    objects = _of_kind(resource)
    obj = next((each for each in objects if key_of(each).partition("/")[0] == team), objects[0])
    await _delete(world, resource, key_of(obj), held=[obj])
    await asyncio.sleep(world.chance.uniform(0, 1))
    await world.create(obj)
    return f"{key_of(obj)} was gone under {count} Workloads"


async def delete_local_queue(world):
    return await _delete_and_make_again(world, resources.LOCAL_QUEUES)


async def delete_cluster_queue(world):
    return await _delete_and_make_again(world, resources.CLUSTER_QUEUES)


async def delete_flavor(world):
    return await _delete_and_make_again(world, resources.RESOURCE_FLAVORS)


async def delete_cohort(world):
    return await _delete_and_make_again(world, resources.COHORTS)


async def delete_namespace(world):
    team, count = await _in_use(world)
    await patiently(world.installation.api_services_are_available)
    await _delete(world, NAMESPACES, team)
    world.stream.excuse(team)
    await world.create(*(obj for obj in setting() if key_of(obj).partition("/")[0] == team))
    return f"{team} was gone, with {count} Workloads"


async def delete_definition(world):
    """Delete a CRD. The manager must release Workloads itself, while it holds queues and flavors that are in use."""
    kinds = [resources.CLUSTER_QUEUES, resources.LOCAL_QUEUES, resources.COHORTS, resources.RESOURCE_FLAVORS]
    resource = world.chance.choice([resources.WORKLOADS] * 3 + kinds)
    _, count = await _in_use(world)
    async with without_definition(world, resource):
        await asyncio.sleep(world.chance.uniform(0, 1))
    return f"{resource.qualified_name} was gone under {count} Workloads"


@contextlib.asynccontextmanager
async def without_definition(world, resource):
    [definition] = [each for each in world.installation.of_kind(CRDS.kind) if key_of(each) == resource.qualified_name]
    await _delete(world, CRDS, resource.qualified_name, held=_of_kind(resource))
    yield
    await world.create(definition)

    async def is_served():
        with contextlib.suppress(NotFound):
            await world.client.list(resource)
            await world.create(*_of_kind(resource))
            return True
        return False

    await patiently(is_served)


# Out of 200. Those that take long to inject come less often.
WEIGHTS = {
    kill_leader: 16,
    stop_leader: 8,
    freeze_leader: 12,
    restart_api_server: 5,
    compact_etcd: 14,
    drop_silently: 15,
    storm_of_429s: 14,
    rotate_token: 15,
    rotate_certificate: 9,
    rotate_authority: 7,
    delete_local_queue: 13,
    delete_cluster_queue: 13,
    delete_flavor: 13,
    delete_cohort: 13,
    delete_namespace: 5,
    delete_definition: 8,
    stopping.delete_job_in_background: 4,
    stopping.delete_job_in_foreground: 4,
    stopping.delete_job_and_orphan_its_pod: 4,
    stopping.deactivate_workload: 4,
    stopping.kill_node: 4,
}


def schedule(count, chance):
    """Return a shuffled list that has every fault once, and more of each in proportion to its weight."""
    rest = [fault for fault, weight in WEIGHTS.items() for _ in range(weight - 1)]
    chosen = list(WEIGHTS)
    while len(chosen) < count:
        chosen += chance.sample(rest, len(rest))
    return chance.sample(chosen[:count], count)


async def inject(world, fault, tries=5):
    for _ in range(tries - 1):
        with contextlib.suppress(FaultHadNoEffect):
            return await fault(world)
    return await fault(world)

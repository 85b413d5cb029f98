"""These tests check that quota is kept when the manager dies, hands over, or has its writes refused."""

import asyncio
import contextlib
import json
import random
import time

import pytest

from kueue.api.resources import WORKLOADS
from kueue.kube.informer.informer import Informer
from kueue.lifecycle.workload import Workload
from kueue.objects.conditions import set_condition
from tests.support import builders as b
from tests.support.queueing import edit_status, is_running, waits_with
from tests.support.waiting import eventually

NO_LEASE = {"leaderElection": {"leaderElect": False}}


@contextlib.asynccontextmanager
async def watched_usage(cluster):
    """The number of Workloads that hold quota, after every change that the API server has stored."""
    holders, counts = set(), [0]

    def recount(key, _old, new):
        holds = new is not None and Workload(new).reserved and not Workload(new).finished
        (holders.add if holds else holders.discard)(key)
        counts.append(len(holders))

    informer = Informer(cluster.client, WORKLOADS, namespace=cluster.namespace)
    informer.subscribe(recount)
    task = asyncio.create_task(informer.run())
    try:
        await informer.synced.wait()
        yield holders, counts
    finally:
        task.cancel()


@pytest.mark.manager_config(NO_LEASE)
async def test_quota_is_never_exceeded_when_the_manager_is_killed_amid_admissions(cluster):
    chance, step = random.Random(7), 20
    queue = await cluster.queue(cpu=0)
    await asyncio.gather(*(cluster.create(b.workload(f"w{i}", priority=chance.randrange(9))) for i in range(5 * step)))
    async with watched_usage(cluster) as (holders, counts):
        for quota in range(step, 4 * step, step):
            await cluster.patch(
                queue, {"spec": {"resourceGroups": [b.resource_group({cluster.name("flavor"): {"cpu": quota}})]}}
            )
            while len(holders) <= quota - step:
                await asyncio.sleep(0.001)
            cluster.manager.kill()
            # With others now ahead in the queue, a manager that forgot an admission would give its quota away.
            waiting = [each for each in await cluster.client.list(WORKLOADS, cluster.namespace) if "status" not in each]
            await cluster.manager.start()
            await asyncio.gather(*(cluster.patch(each, {"spec": {"priority": quota}}) for each in waiting[-5:]))
            await eventually(lambda quota=quota: len(holders) == quota)
            await cluster.until(queue, lambda queue, quota=quota: queue["status"]["admittedWorkloads"] == quota)
            assert max(counts) == quota


async def test_a_standby_takes_over_and_counts_what_the_leader_admitted(cluster):
    await cluster.queue(cpu=2)
    async with watched_usage(cluster) as (_, counts):
        standby = await cluster.start_replica()
        first = await cluster.until(await cluster.create(b.job("first", cpu=2)), is_running)
        await standby.take_traffic()
        assert await cluster.manager.stop() == 0
        second = await cluster.create(b.job("second", cpu=2))
        await waits_with(cluster, await cluster.workload_of(second), "2 more needed")
        await cluster.delete(first)
        await cluster.until(second, is_running)
        assert max(counts) == 1


@contextlib.asynccontextmanager
async def admissions_refused(cluster, name):
    """A policy that refuses to give quota to the Workload of this name."""
    group = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": cluster.name("refuse")}}
    rule = {
        "apiGroups": [WORKLOADS.group],
        "apiVersions": ["*"],
        "operations": ["UPDATE"],
        "resources": ["workloads/status"],
    }
    refusal = {"expression": f"!object.metadata.name.startsWith('{name}') || !has(object.status.admission)"}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{**refusal, "message": "not today"}]}
    binding = {"policyName": cluster.name("refuse"), "validationActions": ["Deny"]}
    kinds = {"ValidatingAdmissionPolicy": policy, "ValidatingAdmissionPolicyBinding": binding}
    text = json.dumps(
        {"apiVersion": "v1", "kind": "List", "items": [{**group, "kind": k, "spec": s} for k, s in kinds.items()]}
    )
    await cluster.kubectl("create", "-f", "-", stdin=text)
    probe = await cluster.create(b.workload(f"{name}-probe", "nowhere"))
    admission = {"status": {"admission": {"clusterQueue": "q", "podSetAssignments": [{"name": "main"}]}}}

    async def is_in_force():
        arguments = ["--subresource=status", "--type=merge", "--dry-run=server", "-p", json.dumps(admission)]
        result = await cluster.kubectl("patch", "workload", probe["metadata"]["name"], *arguments, check=False)
        return "not today" in result.stderr

    try:
        await eventually(is_in_force)
        yield
    finally:
        await cluster.kubectl("delete", "-f", "-", stdin=text)


async def test_a_refused_admission_is_rolled_back_and_holds_up_nothing(cluster):
    queue = await cluster.queue(cpu=1, queueingStrategy="StrictFIFO")
    async with admissions_refused(cluster, "unwanted"):
        unwanted = await cluster.create(b.workload("unwanted", priority=9))
        await waits_with(cluster, unwanted, "not today")
        following = await cluster.condition(await cluster.create(b.workload("following")), "Admitted")
        for obj in (queue, b.local_queue("main", ""), following, unwanted):
            await cluster.delete(obj)
        await cluster.gone(queue)


async def test_an_admission_that_another_field_manager_wrote_can_be_released(cluster):
    await cluster.queue(cpu=0)
    job = await cluster.create(b.job("inherited"))
    workload = await cluster.workload_of(job)
    given = {"name": "main", "count": 1, "flavors": {"cpu": cluster.name("flavor")}, "resourceUsage": {"cpu": "1"}}

    def admit(obj):
        set_condition(obj, "QuotaReserved", True, "QuotaReserved", "", time.time())
        obj["status"]["admission"] = {"clusterQueue": cluster.name("main"), "podSetAssignments": [given]}

    await edit_status(cluster, workload, admit)
    await cluster.until(job, is_running)
    await cluster.patch(workload, {"spec": {"active": False}})
    await cluster.until(workload, lambda workload: "admission" not in workload["status"])


async def test_a_job_whose_last_pod_succeeds_as_it_is_stopped_completes_without_running_again(cluster):
    await cluster.create(b.flavor(cluster.name("flavor"), nodeLabels={"kubernetes.io/os": "linux"}))
    await cluster.queue()
    job = await cluster.until(await cluster.create(b.job("nearly-done")), lambda job: job["status"]["ready"])
    workload = await cluster.patch(await cluster.workload_of(job), {"spec": {"active": False}})
    await cluster.until(workload, lambda workload: "admission" not in workload["status"])
    await cluster.until(job, lambda job: "startTime" not in job["status"])
    await cluster.patch(job, {"status": {"succeeded": 1}}, "status")  # As the Job controller does when it lags.
    await cluster.condition(job, "Complete")
    await cluster.condition(workload, "Finished", reason="Succeeded")

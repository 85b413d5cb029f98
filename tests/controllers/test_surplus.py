"""These tests check that Pods beyond a job's admission are charged, and that a replacement is refused."""

import pytest

from kueue.api import names
from kueue.lifecycle.workload import AWAITS_TERMINATION, Workload
from kueue.objects import builtin
from kueue.webhooks.replacements import REFUSAL
from tests.support import builders as b
from tests.support.live import termination
from tests.support.queueing import is_running, usage_reaches, waits_with
from tests.support.waiting import eventually


async def test_an_extra_pod_larger_than_its_template_keeps_the_next_job_waiting_over_a_restart(cluster):
    queue = await cluster.queue(cpu=3)
    job = await cluster.create(b.job("enlarged", pod={"nodeSelector": {"no": "such-node"}}))
    workload = await cluster.workload_of(job)
    (first,) = await eventually(lambda: cluster.pods_of(job))
    await usage_reaches(cluster, queue, "1")
    # It has the marks of the job's Pods, and nothing removes it.
    marks = {"labels": {names.POD_SET: "main"}, "annotations": first["metadata"]["annotations"]}
    extra = await cluster.create(b.make(builtin.PODS, "extra", **marks, spec=b.pod_template({"cpu": 2})["spec"]))
    await usage_reaches(cluster, queue, "3")

    await cluster.manager.restart()
    rival = await cluster.create(b.workload("rival"))
    await waits_with(cluster, rival, "insufficient")
    assert is_running(await cluster.get(job))
    assert not Workload(await cluster.get(workload)).evicted

    await cluster.delete(extra)
    await cluster.condition(rival, "Admitted")
    await usage_reaches(cluster, queue, "2")


@pytest.mark.manager_config({"waitForPodsReady": {"timeout": "5m", "recoveryTimeout": "5m"}})
async def test_a_replacement_starts_only_when_its_predecessor_has_gone(cluster):
    queue = await cluster.queue(cpu=2)
    job = await cluster.create(termination.held(b.job("drained", count=2)))
    workload = await cluster.condition(await cluster.workload_of(job), "PodsReady")
    drained, _ = await cluster.pods_of(job)
    await cluster.delete(drained)
    await cluster.until(workload, lambda each: Workload(each).message("PodsReady") == AWAITS_TERMINATION)

    async def was_refused():
        assert any(REFUSAL in each["message"] for each in await cluster.events_of(job))

    # The Job controller backs off for ten seconds after it has lost a Pod.
    await eventually(was_refused, timeout=60)
    assert len(await cluster.pods_of(job)) == 2
    await usage_reaches(cluster, queue, "2")

    await termination.release(cluster, drained)
    await cluster.condition(workload, "PodsReady", reason="Recovered")

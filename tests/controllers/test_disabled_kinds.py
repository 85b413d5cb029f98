"""These tests take job kinds out of the configuration while their Workloads exist."""

from kueue.api import names
from kueue.objects.meta import is_deleting
from tests.support import builders as b
from tests.support.pods import STATEFUL_SETS, parent, settles
from tests.support.queueing import is_running, usage_reaches
from tests.support.waiting import consistently


async def test_a_disabled_kinds_workload_keeps_its_quota_only_until_its_pods_have_gone(cluster):
    queue = await cluster.queue(cpu=2)
    database = await cluster.create(parent(STATEFUL_SETS, "db"))
    await settles(cluster, "db", ready=1)
    running = await cluster.until(await cluster.create(b.job("running")), lambda job: job["status"].get("ready"))
    waiting = await cluster.create(b.job("waiting"))
    of_running, of_waiting = await cluster.workload_of(running), await cluster.workload_of(waiting)
    external = b.workload("external", "absent", labels={names.JOB_UID: "1"})
    owner = {"apiVersion": "example.com/v1", "kind": "Other", "name": "a", "uid": "1", "blockOwnerDeletion": True}
    external["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    external = await cluster.create(external)

    await cluster.use_configuration({"integrations": {"frameworks": ["pod"]}})
    await cluster.gone(of_waiting)

    async def running_work_is_charged():
        assert not is_deleting(await cluster.get(of_running))
        await usage_reaches(cluster, queue, "2")

    await consistently(running_work_is_charged)
    await cluster.finish(running)
    await cluster.patch(database, {"spec": {"replicas": 0}})
    await cluster.gone(of_running)
    await usage_reaches(cluster, queue, "0")
    assert not is_deleting(await cluster.get(external))

    await cluster.use_configuration({})
    await cluster.until(waiting, is_running)

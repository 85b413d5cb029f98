"""These tests check what the commands say while the Pods of a deleted job are stopping."""

from tests.support import builders as b
from tests.support import pods
from tests.support.live import termination
from tests.support.waiting import eventually


async def test_explain_top_drain_and_usage_know_about_stopping_pods(cluster, admin):
    queue = (await cluster.queue(cpu=2))["metadata"]["name"]
    job = await cluster.create(termination.held(b.job("slow", count=2)))
    workload = (await cluster.workload_of(job))["metadata"]["name"]

    async def has_started():
        return sum(map(pods.is_ready, await cluster.pods_of(job))) == 2

    async def causes():
        return [run["cause"] for run in (await admin.json("usage", "--runs", "-n", cluster.namespace))["items"]]

    async def top_tells():
        assert "2 Pods stopping" in await admin.out("top", queue)

    await eventually(has_started)
    await cluster.create(b.workload("next"))
    await cluster.delete(job)
    await termination.terminating(cluster, 2)
    await eventually(top_tells)
    assert "2 stopping Pods. They should be gone by" in await admin.out("explain", workload)
    assert "2 stopping Pods of evicted or deleted jobs" in await admin.out("explain", "next")
    assert "not drained after" in (await admin.run("drain", f"clusterqueue/{queue}", "--timeout", "1s")).stderr
    assert await causes() == ["Running"]

    await termination.release(cluster)
    assert f"{queue}: drained" in (await admin.run("drain", f"clusterqueue/{queue}", "--timeout", "20s")).stderr
    assert await causes() == ["Deleted"]

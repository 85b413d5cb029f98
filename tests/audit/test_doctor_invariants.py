import pytest

from kueue.cli.checks import invariants
from tests.support import builders
from tests.support.takeover import doctor


@pytest.mark.parametrize(
    ("looks", "lasts"),
    [([""], ""), (["ab", "bc", "cd"], ""), (["abc", "bc", "c", ""], ""), (["ab", "bc", "bc"], "b")],
)
async def test_only_what_stays_once_the_manager_makes_no_progress_is_a_finding(monkeypatch, looks, lasts):
    monkeypatch.setattr(invariants, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(invariants, "PATIENCE_SECONDS", 0)
    left = list(looks)

    async def look():
        return set(left.pop(0))

    assert await invariants.lasting(look) == set(lasts)
    assert not left


async def test_a_working_cluster_passes_and_what_a_dead_manager_leaves_is_named(cluster, monkeypatch):
    queue = await cluster.queue(cpu=2)
    first = await cluster.create(builders.job("first", count=2))
    await cluster.until(first, lambda job: job["status"].get("ready") == 2)
    await cluster.create(builders.job("second"))
    result = await doctor(cluster.plane, "invariants")
    assert (result.exit_code, result.stdout.splitlines()[1:]) == (0, ["invariants: ok"])

    cut = [builders.resource_group({cluster.name("flavor"): {"cpu": 1}})]
    await cluster.patch(queue, {"spec": {"resourceGroups": cut}})
    await cluster.condition(queue, "OverQuota")
    cluster.manager.kill()
    await cluster.finish(first)
    monkeypatch.setattr(invariants, "PATIENCE_SECONDS", 0)
    result = await doctor(cluster.plane, "invariants")
    assert result.exit_code == 2
    assert f"warning: ClusterQueue {cluster.name('main')}: uses 2 cpu in flavor" in result.stdout
    assert f"is admitted, and Job {cluster.namespace}/first has ended" in result.stdout

"""These tests run the auditor through `kueue doctor`."""

import shlex

import pytest

from kueue.api import names
from kueue.cli.doctor import invariants
from kueue.cli.doctor.scrape import NoScrape, scrape
from kueue.sandbox.programs import program
from tests.support import builders, pods
from tests.support.live import termination
from tests.support.live.observing import admin_token
from tests.support.live.takeover import doctor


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


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("echo refused >&2; exit 7", "status 7: refused"),
        ("echo Unauthorized", "metrics: Unauthorized"),
        (":", "nothing"),
    ],
)
async def test_a_scrape_that_gives_no_metrics_never_passes_for_a_clean_one(command, words):
    with pytest.raises(NoScrape, match=words):
        await scrape(command)


async def test_a_working_cluster_passes_and_what_a_dead_manager_leaves_is_named(cluster, monkeypatch, tmp_path):
    queue = await cluster.queue(cpu=2)
    first = await cluster.create(builders.job("first", count=2))
    await cluster.until(first, lambda job: job["status"].get("ready") == 2)
    await cluster.create(builders.job("second"))
    server, saved = f"https://{cluster.manager.host}:{cluster.manager.ports.metrics}", tmp_path / "scrape"
    fetch = [str(await program("kubectl")), "get", "--raw=/metrics", f"--server={server}", "--insecure-skip-tls-verify"]
    fetch += ["--kubeconfig=/dev/null", f"--token={admin_token(cluster)}"]
    result = await doctor(cluster.plane, "invariants", f"--scrape-with={shlex.join(fetch)}")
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

    saved.write_text(f'kueue_admitted_active_workloads{{cluster_queue="{cluster.name("main")}"}} 7\n')
    result = await doctor(cluster.plane, "invariants", f"--scrape-with=cat {saved}")
    assert f"kueue_admitted_active_workloads of {cluster.name('main')}: is 7, and a recount gives 1" in result.stdout


async def test_a_pod_that_is_still_stopping_when_its_workload_is_gone_is_named(cluster, monkeypatch):
    marks = {"labels": {names.POD_SET: "main"}, "annotations": {names.WORKLOAD: "gone"}}
    pod = await cluster.create(termination.held(pods.pod("left-behind", queue=None, **marks)))
    await cluster.delete(await cluster.condition(pod, "Ready"))
    monkeypatch.setattr(invariants, "PATIENCE_SECONDS", 0)
    result = await doctor(cluster.plane, "invariants")
    assert result.exit_code == 2
    assert f"Workload {cluster.namespace}/gone: is gone, and has 1 of main running or stopping" in result.stdout

    await termination.release(cluster)
    await cluster.gone(pod)
    assert (await doctor(cluster.plane, "invariants")).exit_code == 0

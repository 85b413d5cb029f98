"""This test runs the client against the real Kueue, under Kueue's own user role."""

import pytest

from benchmarks import subjects
from kueue.client import AsyncClient, NotServed
from kueue.objects import builtin
from kueue.sandbox.assembly import installed
from kueue.sandbox.control_plane import ControlPlane
from tests.support import builders
from tests.support.live.cli import refusal
from tests.support.live.cluster import Cluster
from tests.support.live.researchers import researcher_in
from tests.support.live.takeover import peer
from tests.support.waiting import eventually

RUN = ("run", "--image=busybox", "--cpu=1", "--grace-period=1s")


@pytest.fixture
async def theirs(tmp_path):
    kueue = subjects.peer(peer("BINARY"), peer("MANIFESTS"))
    async with ControlPlane(tmp_path) as plane, installed(plane, kueue.manifests) as installation:
        cluster = Cluster(installation)
        manager = kueue.make_manager(installation)
        try:
            await manager.start({})
            yield cluster
        finally:
            manager.kill()


async def test_what_can_work_does_and_the_rest_says_why_not(theirs):
    await theirs.queue(cpu=1)
    bob = await researcher_in(theirs, "bob", pods=False)
    first = await bob.run(*RUN, "first")
    assert (first.stdout, "could not check" in first.stderr) == ("job/first submitted to queue main\n", True)
    await theirs.condition(await theirs.workload_of(builders.job("first")), "Admitted")
    await bob.out(*RUN, "sweep", "--array=1-2")

    async def shows_its_place():
        assert "array/sweep: Waiting, number " in (await bob.run("wait", "sweep", "--timeout=1s")).stderr

    await eventually(shows_its_place)
    for flag, why in {
        "--after=first": "would ignore a dependency on another job",
        "--array=1-4%2": "would ignore a limit on an array's running tasks",
        "--gpu-model=a100": "Give a node selector instead",
    }.items():
        assert why in refusal(await bob.run(*RUN, "refused", flag))
    assert "takes the right to patch Workloads" in refusal(await bob.run("stop", "job/first"))
    assert "the original Kueue does not record" in refusal(await bob.run("list", "workload", "--mine"))
    async with AsyncClient(kubeconfig=bob.kubeconfig) as kueue:

        async def lists_both_tasks():
            assert len(await kueue.pending()) == 2

        await eventually(lists_both_tasks)
        for call in (kueue.explain("sweep"), kueue.forecast("sweep"), kueue.usage()):
            with pytest.raises(NotServed, match="original Kueue"):
                await call

    await bob.out("cancel", "sweep")
    assert [each["metadata"]["name"] for each in await theirs.client.list(builtin.JOBS, "default")] == ["first"]
    await theirs.finish(builders.job("first"))
    assert (await bob.run("wait", "first")).exit_code == 0
    timed_out = await bob.run(*RUN, "slow", "--time=1s", "--wait")
    assert (timed_out.exit_code, "maximum execution time" in timed_out.stderr.splitlines()[-1]) == (1, True)

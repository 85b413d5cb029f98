"""The manager takes only a few costly requests at a time, and those who ask together must still all get an answer."""

import asyncio
import contextlib

import pytest

from kueue.cli.client.session import open_session
from kueue.cli.commands.dashboard.views import open_views
from kueue.client import AsyncClient, NeverFits
from kueue.client.cluster import retries
from kueue.dashboard.server import ViewError
from kueue.kube.client import transport
from kueue.visibility.what_if import FEW_WORKLOADS
from tests.support import builders
from tests.support.live.proxy import FaultyProxy
from tests.support.queueing import active_queue
from tests.support.waiting import eventually

USERS = 30


@pytest.fixture(autouse=True)
def _the_transport_gives_up_at_once(monkeypatch):
    monkeypatch.setattr(transport, "MAX_RETRIES", 0)
    monkeypatch.setattr(retries, "LONGEST_BUSY_PAUSE", 0.5)


@pytest.mark.filterwarnings("ignore:the manager is busy")
async def test_thirty_users_at_once_get_their_explanations(cluster):
    await cluster.kubectl("create", "rolebinding", "crowd", "--clusterrole=kueue-batch-user-role", "--group=crowd")
    await cluster.queue(cpu=1, queueingStrategy="StrictFIFO")
    # The sizes differ and the users ask about the last ones, so that each search for a remedy has much to try.
    backlog = [builders.workload(f"w-{number}", cpu=f"{2000 + number}m") for number in range(FEW_WORKLOADS + 1)]
    await asyncio.gather(*map(cluster.create, backlog))
    kubeconfigs = [cluster.plane.user_kubeconfig(f"user-{number}", ["crowd"]) for number in range(USERS)]
    async with contextlib.AsyncExitStack() as stack:
        users = [
            await stack.enter_async_context(AsyncClient(cluster.namespace, kubeconfig=each)) for each in kubeconfigs
        ]

        async def all_wait():
            assert len(await users[0].pending()) == len(backlog)

        await eventually(all_wait)
        asked = (user.explain(f"workload/w-{FEW_WORKLOADS - number}") for number, user in enumerate(users))
        answers = await asyncio.gather(*asked)
    assert len({each.position_in_cluster_queue for each in answers} - {None}) == USERS


@pytest.mark.parametrize("route", ["plan", "usage"])
async def test_a_plan_or_a_report_that_is_refused_as_one_too_many_is_asked_for_again(cluster, tmp_path, route):
    await active_queue(cluster, cpu=1)
    async with (
        FaultyProxy(cluster.plane) as proxy,
        AsyncClient(cluster.namespace, kubeconfig=proxy.kubeconfig(tmp_path)) as user,
    ):
        proxy.refuse(f"/{route}", 429)
        with pytest.warns(UserWarning, match="the manager is busy"):
            if route == "plan":
                with pytest.raises(NeverFits):
                    await user.submit("large", image="busybox", cpu=2)
            else:
                assert (await user.usage()).items == []
        assert proxy.count(f"/{route}") == 2


async def test_the_dashboard_shows_the_refusal_and_does_not_wait(cluster, tmp_path):
    async with FaultyProxy(cluster.plane) as proxy, contextlib.AsyncExitStack() as stack:
        session = open_session({"--kubeconfig": str(proxy.kubeconfig(tmp_path))})
        stack.push_async_callback(session.close)
        views = await stack.enter_async_context(open_views(session, cluster.namespace))
        proxy.refuse("/usage", 429)
        with pytest.raises(ViewError, match="429"):
            await views["budgets"]({})

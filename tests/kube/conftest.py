"""This module has the fixtures that the runtime's tests share."""

import asyncio
import uuid

import pytest

from kueue.kube.auth.rest_config import Overrides
from kueue.kube.client.rest import Client
from kueue.objects.builtin import NAMESPACES
from tests.support.live.proxy import FaultyProxy


@pytest.fixture
async def admin(control_plane):
    async with await Client.connect(control_plane.kubeconfig) as client:
        yield client


@pytest.fixture
async def namespace(admin):
    name = f"test-{uuid.uuid4().hex[:8]}"
    await admin.create(NAMESPACES, {"metadata": {"name": name}})
    return name


@pytest.fixture
async def proxy(control_plane):
    async with FaultyProxy(control_plane) as proxy:
        yield proxy


@pytest.fixture
async def proxied(control_plane, proxy):
    async with await Client.connect(control_plane.kubeconfig, overrides=Overrides(server=proxy.url)) as client:
        yield client


@pytest.fixture
async def spawn():
    """Runs coroutines until the test ends, and fails it if one has died. Name it after the clients that they use."""
    tasks = []

    def start(coroutine):
        tasks.append(asyncio.create_task(coroutine))
        return tasks[-1]

    yield start
    for task in tasks:
        task.cancel()
    outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    assert not [outcome for outcome in outcomes if isinstance(outcome, Exception)]

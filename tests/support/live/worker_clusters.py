"""This module provides MultiKueue worker clusters for tests, each behind a link that a test can cut."""

import asyncio
import contextlib
import json

from kueue.api import names, resources
from kueue.objects import builtin
from kueue.sandbox.workers import open_account, register
from tests.support import builders
from tests.support.live.cluster import Cluster


class Link:
    """Relays TCP on loopback, so TLS runs from end to end."""

    def __init__(self, port):
        self._port = port
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._refusing = False
        self._writers = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"https://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()

    def stall(self):
        self._flowing.clear()

    def cut(self):
        self._refusing = True
        for writer in self._writers:
            writer.transport.abort()
        self._flowing.set()

    def mend(self):
        self._refusing = False
        self._flowing.set()

    async def _serve(self, reader, writer):
        if self._refusing:
            return writer.transport.abort()
        far_reader, far = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers |= {writer, far}
        await asyncio.gather(self._pump(reader, far), self._pump(far_reader, writer))
        self._writers -= {writer, far}
        return None

    async def _pump(self, reader, writer):
        with contextlib.suppress(OSError):
            while (data := await reader.read(2**16)) and await self._flowing.wait() and not writer.is_closing():
                writer.write(data)
        writer.transport.abort()


class Worker(Cluster):
    """Its manager is running already."""

    @classmethod
    async def behind_link(cls, stack, name, manager):
        worker = cls(manager.installation)
        worker.title, worker.manager = name, manager
        worker.link = await stack.enter_async_context(Link(worker.plane.port))
        account = json.loads(await open_account(worker.installation))
        account["clusters"][0]["cluster"]["server"] = worker.link.url
        worker.account = json.dumps(account)
        return worker

    @property
    def record(self):
        """Its MultiKueueCluster."""
        return builders.make(resources.MULTIKUEUE_CLUSTERS, self.name(self.title))

    async def is_empty(self):
        for resource in (resources.WORKLOADS, builtin.JOBS, builtin.PODS):
            assert await self.client.list(resource, self.namespace) == []


async def dispatching_check(cluster, clusters):
    name, kind = cluster.name("dispatch"), resources.MULTIKUEUE_CONFIGS
    spec = {
        "controllerName": names.MULTIKUEUE_CHECK,
        "parameters": {"apiGroup": kind.group, "kind": kind.kind, "name": name},
    }
    await cluster.create(builders.make(kind, name, spec={"clusters": clusters}))
    return await cluster.create(builders.make(resources.ADMISSION_CHECKS, name, spec=spec))


async def span(cluster, quotas, *, cpu=100, **spec):
    """The queue "main" on the manager, and on each worker with its number of CPUs. `spec` is for them all."""
    for worker, its_cpu in quotas.items():
        worker.namespace = cluster.namespace
        worker.link.mend()
        await worker.create(builders.make(builtin.NAMESPACES, cluster.namespace))
        await worker.queue(cpu=its_cpu, **spec)
        await register(cluster.installation, cluster.name(worker.title), worker.account)
    check = await dispatching_check(cluster, [cluster.name(worker.title) for worker in quotas])
    strategy = {"admissionChecks": [{"name": check["metadata"]["name"]}]}
    await cluster.condition(check, "Active", reason="Active")
    await cluster.condition(await cluster.queue(cpu=cpu, admissionChecksStrategy=strategy, **spec), "Active")
    return check

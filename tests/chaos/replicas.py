"""This module does for local managers what a cluster does for Pods: it restarts, probes and load-balances them."""

import asyncio
import contextlib
import json
import os
import random
from functools import partial

import aiohttp

from kueue.sandbox.manager import ManagerProcess
from kueue.sandbox.ports import LOOPBACK

PROBE_SECONDS = 0.5


class Replica(ManagerProcess):
    """It reaches the API server through a proxy of its own, with a token from a file."""

    def __init__(self, installation, executable, number, proxy, token_file, overrides):
        config = {
            "clusters": [{"name": "proxy", "cluster": {"server": proxy.url}}],
            "users": [{"name": "manager", "user": {"tokenFile": str(token_file)}}],
            "contexts": [{"name": "only", "context": {"cluster": "proxy", "user": "manager"}}],
            "current-context": "only",
        }
        self.kubeconfig = kubeconfig = token_file.with_name(f"replica-{number}.kubeconfig")
        kubeconfig.write_text(json.dumps(config))
        super().__init__(installation, executable, replica=number, kubeconfig=kubeconfig)
        self.overrides = overrides
        self.proxy = proxy
        self.ready = False
        self.held_down = False
        self.starts = 0
        self.exits = []  # This holds the end of the log of each run that exited by itself.
        self._signalled = False
        self._log_start = 0

    def said(self, text):
        """Return True if the log of the latest run has this text."""
        return text in self.log(self._log_start)

    @property
    def leads(self):
        return self.running and self.said('"Leading"')

    @property
    def stands_by(self):
        return self.running and self.ready and self.said("Caches are synced") and not self.leads

    def end(self, signal):
        self._signalled = True
        if self.running:
            os.kill(self.pid, signal)

    async def keep_running(self):
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(3)) as session:
            while True:
                if not self.running and not self.held_down:
                    await self._start_again()
                self.ready = self.running and await self._probe(session)
                await asyncio.sleep(PROBE_SECONDS)

    async def _start_again(self):
        if self.starts and not self._signalled:
            self.exits.append(self.log_tail(5))
        self.ready, self._signalled = False, False
        self._log_start = self.log_path.stat().st_size if self.starts else 0
        self.starts += 1
        await self.start(wait=False)

    async def _probe(self, session):
        try:
            async with session.get(f"http://{self.host}:{self.ports.health}/readyz") as response:
                return response.status == 200
        except (aiohttp.ClientError, TimeoutError):
            return False


class Service:
    """A new connection goes to any ready replica. An open one stays where it is."""

    def __init__(self, replicas):
        self._replicas = replicas
        self._connections = set()

    async def run(self):
        ports = self._replicas[0].ports
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self.drop_connections)
            for port in (ports.webhook, ports.visibility):
                cleanup.callback((await asyncio.start_server(partial(self._forward, port), LOOPBACK, port)).close)
            await asyncio.Future()

    def drop_connections(self):
        for connection in self._connections:
            connection.cancel()

    async def _forward(self, port, client_reader, client):
        self._connections.add(asyncio.current_task())
        with contextlib.suppress(asyncio.CancelledError, OSError), contextlib.ExitStack() as cleanup:
            cleanup.callback(self._connections.discard, asyncio.current_task())
            cleanup.callback(client.close)
            if ready := [replica for replica in self._replicas if replica.ready]:
                server_reader, server = await asyncio.open_connection(random.choice(ready).host, port)
                cleanup.callback(server.close)
                await asyncio.gather(_copy(client_reader, server), _copy(server_reader, client))


async def _copy(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while (data := await reader.read(2**16)) and not writer.is_closing():
            writer.write(data)

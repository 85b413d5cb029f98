"""This module runs the manifests unchanged on a control plane where each Pod of a manager is a local process.

The API server sends all its calls to Pods through a proxy here, as it would through a tunnel to a cluster's network.
So Services, selectors, endpoints and readiness decide who is called, and the Pods' addresses are never dialled.
"""

import asyncio
import contextlib
import itertools
import json
import tempfile
from pathlib import Path

from benchmarks.subjects import KueueProcess
from kueue.install.naming import Install
from kueue.kube.client.rest import Client
from kueue.objects import builtin
from kueue.objects.meta import is_deleting
from kueue.sandbox.control_plane import ControlPlane
from kueue.sandbox.installation import Installation, ManagerPorts
from kueue.sandbox.manager import ManagerProcess
from kueue.sandbox.nodes import Kubelet, node
from kueue.sandbox.ports import LOOPBACK
from tests.support.waiting import eventually

NAMES = Install()
CONTROLLERS = ("deployment", "replicaset", "endpoint", "endpointslice", "job", "garbagecollector")
CONTROLLERS += ("statefulset", "clusterrole-aggregation")
PORT_NAMES = {"webhook-server": "webhook", "visibility": "visibility", "metrics": "metrics"}


class ManagerKubelet(Kubelet):
    """Runs `kueue manager` as ours and `/manager` as Kueue's. Any other Pod is only reported as running."""

    def __init__(self, plane, client, kueue_binary):
        super().__init__(client)
        self._plane, self._kueue_binary = plane, kueue_binary
        self._numbers = itertools.count(1)
        self.processes = {}  # By the Pod's uid.
        self.routes = {}  # From a Pod's "address:port" to a local port.

    async def _advance(self, key, pod):
        if pod["metadata"]["namespace"] == NAMES.namespace:
            if is_deleting(pod):
                await self._stop(pod)
            elif "podIP" not in pod["status"]:
                return await self._start(key, pod)
        return await super()._advance(key, pod)

    async def _start(self, key, pod):
        number, uid = next(self._numbers), pod["metadata"]["uid"]
        address = f"192.0.2.{number}"  # Reserved for documentation.
        if uid in self.processes:
            return
        if process := await self._process_for(pod):
            process.name = pod["metadata"]["name"]
            process.log_path = self._plane.folder / f"{process.name}.log"
            self.processes[uid] = process
            await process.start()
            for port in pod["spec"]["containers"][0]["ports"]:
                if name := PORT_NAMES.get(port["name"]):
                    self.routes[f"{address}:{port['containerPort']}"] = getattr(process.ports, name)
        await self._client.merge_patch(builtin.PODS, key, {"status": {"podIP": address}}, "status")

    async def _process_for(self, pod):
        objects = [
            {"kind": "Deployment", "metadata": pod["metadata"], "spec": {"template": pod}},
            await self._client.get(builtin.CONFIG_MAPS, f"{NAMES.namespace}/{NAMES.config_map}"),
            {"kind": "Secret", "metadata": {"namespace": NAMES.namespace, "name": NAMES.certificate_secret}},
        ]
        installation = Installation(self._plane, self._client, ManagerPorts.take(self._plane.ports), objects)
        match pod["spec"]["containers"][0].get("command"):
            case ["kueue", "manager"]:
                return ManagerProcess(installation)
            case ["/manager"]:
                return KueueProcess(installation, self._kueue_binary)
        return None

    async def _stop(self, pod):
        process = self.processes.get(pod["metadata"]["uid"])
        if process is None or not process.running:
            return
        if isinstance(process, KueueProcess):
            await eventually(self._ours_has_synced)  # The worst case: Kueue still leads when ours could.
        await process.stop()

    def _ours_has_synced(self):
        return any("Caches are synced" in each.log() for each in self.processes.values() if each.running)

    async def tunnel(self, reader, writer):
        """Answers the API server's HTTP CONNECT."""
        with contextlib.closing(writer), contextlib.suppress(OSError, KeyError, asyncio.IncompleteReadError):
            target = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
            pod_reader, pod_writer = await asyncio.open_connection(LOOPBACK, self.routes[target])
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(_copy(reader, pod_writer), _copy(pod_reader, writer))


async def _copy(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


def _tunnel_flags(socket):
    connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": str(socket)}}}
    selector = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": connection}],
    }
    file = socket.with_name("egress.json")
    file.write_text(json.dumps(selector))
    return ["--enable-aggregator-routing", f"--egress-selector-config-file={file}"]


@contextlib.asynccontextmanager
async def simulated_node(folder, kueue_binary=None):
    """Yields the control plane and an administrator's client."""
    with tempfile.TemporaryDirectory() as short:  # The path of a socket has to be short.
        socket = Path(short, "tunnel")
        async with (
            ControlPlane(folder, audit=True, api_server_flags=_tunnel_flags(socket)) as plane,
            await Client.connect(plane.kubeconfig, user_agent="test") as client,
        ):
            kubelet = ManagerKubelet(plane, client, kueue_binary)
            server = await asyncio.start_unix_server(kubelet.tunnel, socket)
            await plane.start_controller_manager(CONTROLLERS)
            await plane.start_scheduler()
            await client.create(builtin.NODES, node("node", {"instance-type": "spot"}))
            running = asyncio.create_task(kubelet.run())
            try:
                yield plane, client
            finally:
                running.cancel()
                server.close()
                for process in kubelet.processes.values():
                    process.kill()

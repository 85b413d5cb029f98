"""This module installs a real Helm release on a control plane with no nodes. A local process acts as its Pod."""

import json
import sys
from pathlib import Path

from kueue.install.naming import API_SERVICES, Install
from kueue.objects import builtin, key_of
from kueue.sandbox.installation import Installation, ManagerPorts
from kueue.sandbox.manager import ManagerProcess
from kueue.sandbox.programs import program
from tests.support.chart import documented, run
from tests.support.waiting import eventually

# Cluster IPs on loopback let the API server reach a local process through an unchanged Service.
LOOPBACK_SERVICES = "--service-cluster-ip-range=127.96.0.0/16"
CONTROLLERS = ("deployment", "replicaset", "endpoint")
# Endpoints refuse loopback. This address is reserved for documentation, and nothing connects to it.
POD_IP = "192.0.2.10"
READ_ONLY_MANAGER = (sys.executable, "-B", Path(__file__).with_name("read_only.py"), "manager")


async def shell(plane, script, cwd, helm="helm"):
    """Run commands as the administrator would type them."""
    programs = [(await program(name)).parent for name in (helm, "kubectl")]
    environment = {
        "PATH": ":".join([*map(str, programs), "/usr/bin", "/bin"]),
        "KUBECONFIG": str(plane.kubeconfig),
        "HOME": str(plane.folder),
    }
    return await run("bash", "-euo", "pipefail", "-c", script, environment=environment, cwd=cwd)


class Release:
    """The release `kueue` in `kueue-system`, with its objects named `batch-...`."""

    names = Install("batch")

    def __init__(self, plane, client, helm, root):
        self.plane, self.client, self.helm, self._root = plane, client, helm, root
        self.ports = ManagerPorts.take(plane.ports)
        self.manager = None

    async def shell(self, script):
        return await shell(self.plane, script, self._root, self.helm)

    async def as_documented(self, heading, block=0, flags=""):
        return await self.shell(f"{documented(heading, 'sh')[block].rstrip()} {flags}")

    async def install(self, values):
        ports = self.ports
        config = {
            "webhook": {"port": ports.webhook},
            "visibilityServer": {"bindPort": ports.visibility},
            "metrics": {"bindAddress": f":{ports.metrics}"},
            "health": {"healthProbeBindAddress": f":{ports.health}"},
        }
        local = {
            "fullnameOverride": self.names.prefix,
            "managerConfig": {"config": config},
            "webhookService": {"ports": [{"port": ports.webhook, "targetPort": "webhook-server"}]},
        }
        file = self.plane.folder / "values.json"
        file.write_text(json.dumps(local | values))
        return await self.as_documented("Install with Helm", flags=f"--values {file}")

    async def pods(self, component):
        return await self.client.list(builtin.PODS, self.names.namespace, f"app.kubernetes.io/component={component}")

    async def start_manager(self):
        """Start it from what the release holds, at the cluster IP of the webhook Service."""
        names, namespace = self.names, self.names.namespace
        for name in (names.mutating_webhooks, names.unlabelled_mutating_webhooks):
            await eventually(lambda name=name: self.client.find(builtin.MUTATING_WEBHOOKS, name))
        host = (await self.client.get(builtin.SERVICES, f"{namespace}/{names.webhook_service}"))["spec"]["clusterIP"]
        # Fields that the chart does not render, so that no upgrade can tell.
        external = {"spec": {"type": "ExternalName", "externalName": host, "clusterIP": None, "clusterIPs": None}}
        await self.client.merge_patch(builtin.SERVICES, f"{namespace}/{names.visibility_service}", external)
        port = {"spec": {"service": {"port": self.ports.visibility}}}
        objects = [
            *[await self.client.merge_patch(builtin.API_SERVICES, name, port) for name in API_SERVICES],
            await self.client.get(builtin.DEPLOYMENTS, f"{namespace}/{names.deployment}"),
            await self.client.get(builtin.CONFIG_MAPS, f"{namespace}/{names.config_map}"),
        ]
        self.manager = ManagerProcess(Installation(self.plane, self.client, self.ports, objects), READ_ONLY_MANAGER)
        self.manager.host = host
        await self.manager.start(wait=False)
        await self.manager.wait_until_ready(f"http://{host}:{self.ports.health}/readyz")

    async def report(self, pod, phase):
        """Play the parts of the scheduler and the kubelet."""
        metadata = pod["metadata"]
        binding = {"metadata": {"name": metadata["name"]}, "target": {"name": "node"}}
        path = builtin.PODS.path(metadata["namespace"], metadata["name"], "binding")
        await self.client.request("POST", path, body=binding)
        ready = {"type": "Ready", "status": str(phase == "Running"), "lastTransitionTime": "2020-01-01T00:00:00Z"}
        status = {"phase": phase, "podIP": POD_IP, "conditions": [ready]}
        await self.client.merge_patch(builtin.PODS, key_of(pod), {"status": status}, "status")

"""A real node: containerd, a kubelet and kube-proxy. It runs only inside the namespaces that enter.sh makes."""

import contextlib
import ipaddress
import json
import os
import tempfile
from pathlib import Path

from kueue.kube.client.rest import Client
from kueue.objects import builtin
from kueue.objects.conditions import is_true
from kueue.sandbox.control_plane import ControlPlane
from kueue.sandbox.process import Process
from kueue.sandbox.programs import program
from tests.support.chart import run
from tests.support.waiting import eventually

ADDRESS = os.environ.get("KUEUE_E2E_NODE_ADDRESS")
BASE_IMAGE = "registry.example.com/base:1"
API_SERVICE_ADDRESS = "10.96.0.1"

CONTAINERD = """
version = 2
root = "{state}/root"
state = "{state}/state"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "{state}/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{image}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{state}/cni" }}
"""


class NodePlane(ControlPlane):
    """A control plane that Pods can reach, and that gives them their ServiceAccounts' tokens."""

    def _serving_flags(self):
        serving = self._authority.issue("node-api-server", "kube-apiserver", addresses=[API_SERVICE_ADDRESS])
        return [
            *(flag for flag in super()._serving_flags() if not flag.startswith("--disable-admission-plugins")),
            "--bind-address=0.0.0.0",
            f"--advertise-address={ADDRESS}",
            f"--tls-cert-file={serving.certificate}",
            f"--tls-private-key-file={serving.key}",
            "--endpoint-reconciler-type=lease",
            "--kubelet-preferred-address-types=InternalIP",
        ]

    async def start_controller_manager(self):
        await self._spawn("kube-controller-manager", [*self._component_flags(), f"--root-ca-file={self.ca_file}"])

    def start(self, name, *command):
        self.processes[name] = Process(name, self.folder)
        self.processes[name].spawn(command, {})


def _written(file, document):
    file.parent.mkdir(exist_ok=True)
    file.write_text(document if isinstance(document, str) else json.dumps(document))
    return file


async def _start_containerd(plane, state, images):
    subnet = str(ipaddress.ip_interface(f"{ADDRESS}/24").network)
    addresses = {"type": "host-local", "subnet": subnet, "routes": [{"dst": "0.0.0.0/0"}], "dataDir": f"{state}/ipam"}
    bridge = {"type": "bridge", "bridge": "node", "isGateway": True, "hairpinMode": True, "ipam": addresses}
    _written(state / "cni/node.conflist", {"cniVersion": "1.0.0", "name": "node", "plugins": [bridge]})
    config = _written(state / "containerd.toml", CONTAINERD.format(state=state, image=BASE_IMAGE))
    plane.start("containerd", "containerd", f"--config={config}")
    await eventually((state / "containerd.sock").exists)
    for image in images:
        await run("ctr", f"--address={state}/containerd.sock", "--namespace=k8s.io", "images", "import", image)


def _kubelet_config(state):
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{state}/containerd.sock",
        "volumePluginDir": f"{state}/volume-plugins",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "syncFrequency": "10s",  # Kueue waits for its Secret to be mounted.
        "resolvConf": "",
        "failSwapOn": False,
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "1Mi"},
        # It makes no cgroup of its own, and limits none.
        "cgroupDriver": "cgroupfs",
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "oomScoreAdj": 0,
    }


async def _start_node(plane, state):
    programs = (await program("kube-apiserver")).parent
    common = [f"--kubeconfig={plane.kubeconfig}", "--hostname-override=node"]
    config = _written(state / "kubelet.json", _kubelet_config(state))
    kubelet = [f"--config={config}", f"--root-dir={state}/kubelet", f"--cert-dir={state}/pki", f"--node-ip={ADDRESS}"]
    plane.start("kubelet", programs / "kubelet", *common, *kubelet, "--node-labels=instance-type=spot")
    # Zero leaves a setting of the kernel as it is.
    untouched = ["max-per-core=0", "tcp-timeout-established=0", "tcp-timeout-close-wait=0"]
    proxy = ["--masquerade-all", "--oom-score-adj=0", *(f"--conntrack-{each}" for each in untouched)]
    plane.start("kube-proxy", programs / "kube-proxy", *common, *proxy)


async def _remove_containers(state):
    ctr = ("ctr", f"--address={state}/containerd.sock", "--namespace=k8s.io", "tasks")
    if tasks := (await run(*ctr, "list", "--quiet")).split():
        await run(*ctr, "delete", "--force", *tasks)


@contextlib.asynccontextmanager
async def real_node(folder, *more_images):
    """Yields the control plane and an administrator's client."""
    images = [*Path(os.environ["KUEUE_E2E_IMAGES"]).glob("*.image"), *more_images]
    state = Path(tempfile.mkdtemp(dir="/run"))  # It ends with the mount namespace.
    async with (
        NodePlane(folder, audit=True) as plane,
        await Client.connect(plane.kubeconfig, user_agent="test") as client,
    ):
        await plane.start_controller_manager()
        await plane.start_scheduler()
        await _start_containerd(plane, state, images)
        await _start_node(plane, state)

        async def node_is_ready():
            for process in plane.processes.values():
                process.check()
            node = await client.find(builtin.NODES, "node")
            assert node and is_true(node, "Ready") and not node["spec"].get("taints")

        try:
            await eventually(node_is_ready, timeout=180)
            yield plane, client
        finally:
            plane.processes["kubelet"].kill()
            with contextlib.suppress(AssertionError):  # A container may end by itself meanwhile.
                await _remove_containers(state)

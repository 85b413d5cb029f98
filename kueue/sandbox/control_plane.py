"""A real etcd and kube-apiserver on loopback, with the controller-manager and the scheduler on request."""

import asyncio
import base64
import itertools
import json
import secrets
import ssl
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from kueue.sandbox.errors import SandboxError
from kueue.sandbox.pki import Authority
from kueue.sandbox.ports import LOOPBACK, Ports
from kueue.sandbox.process import Process
from kueue.sandbox.programs import program

DEFAULT_CONTROLLERS = ("namespace", "clusterrole-aggregation", "garbagecollector")

# Trade memory for CPU: with Go's default, collection is a large part of all that these programs do.
_GO_ENVIRONMENT = {"GOGC": "400"}
_FRONT_PROXY = "front-proxy"
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "verbs": ["create", "update", "patch", "delete", "deletecollection"]}],
}


class ControlPlane:
    """An async context manager. Its data, credentials and logs are in `folder`, which the caller owns."""

    def __init__(self, folder: Path, *, audit: bool = False, api_server_flags: Sequence[str] = ()) -> None:
        self.folder = folder.absolute()
        self._private = self.folder / "private"
        self._private.mkdir(mode=0o700, parents=True)
        self.ports = Ports()
        self.port, self._etcd_port = self.ports.take(), self.ports.take()
        self.url = f"https://{LOOPBACK}:{self.port}"
        self.processes: dict[str, Process] = {}
        self._serials = itertools.count(1)
        self._authority = Authority(self._private, "ca")
        self.ca_file = self._authority.certificate
        self.admin_token = secrets.token_urlsafe()
        self.kubeconfig = self._write_kubeconfig(self.folder / "kubeconfig", {"token": self.admin_token})
        self._audit_log = self.folder / "audit.log"
        self._api_server_flags = [
            *self._serving_flags(),
            *self._identity_flags(),
            *(self._audit_flags() if audit else ()),
            *api_server_flags,
        ]

    async def __aenter__(self) -> Self:
        try:
            await program("kube-apiserver")
            await self._start_etcd()
            await self.start_api_server()
        except BaseException:
            self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        # The data is thrown away, and a graceful API server waits for every open watch.
        for process in reversed(self.processes.values()):
            process.kill()
        self.ports.release()

    async def start_api_server(self) -> None:
        server = await self._spawn("kube-apiserver", self._api_server_flags)
        tls = ssl.create_default_context(cafile=self.ca_file)
        await server.wait_until_ready(f"{self.url}/readyz", tls, {"Authorization": f"Bearer {self.admin_token}"})

    def stop_api_server(self) -> None:
        self.processes["kube-apiserver"].kill()

    async def restart_api_server(self) -> None:
        """Break every connection, and come back at the same address with the same data."""
        self.stop_api_server()
        await self.start_api_server()

    async def start_controller_manager(self, controllers: Sequence[str] = DEFAULT_CONTROLLERS) -> None:
        """Install CRDs first if you can: the garbage collector looks for new kinds only every 30 seconds."""
        flags = [*self._component_flags(), f"--controllers={','.join(controllers)}", "--concurrent-namespace-syncs=2"]
        await self._spawn("kube-controller-manager", flags)

    async def start_scheduler(self) -> None:
        await self._spawn("kube-scheduler", self._component_flags())

    def user_kubeconfig(self, user: str, groups: Sequence[str] = ()) -> Path:
        """A kubeconfig with a client certificate. The user can do only what RBAC grants."""
        name = f"user-{next(self._serials)}"
        pair = self._authority.issue(name, user, groups)
        credentials = {"client-certificate-data": _encoded(pair.certificate), "client-key-data": _encoded(pair.key)}
        return self._write_kubeconfig(self._private / f"{name}.kubeconfig", credentials)

    async def service_account_token(self, namespace: str, name: str) -> str:
        return (await self.kubectl("create", "token", name, "-n", namespace, "--duration=8760h")).stdout.strip()

    async def service_account_kubeconfig(self, namespace: str, name: str) -> Path:
        """A kubeconfig with a token of a ServiceAccount that exists."""
        token = await self.service_account_token(namespace, name)
        path = self._private / f"account-{next(self._serials)}.kubeconfig"
        return self._write_kubeconfig(path, {"token": token}, namespace)

    async def kubectl(
        self, *arguments: str | Path, stdin: str = "", user: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Run kubectl as the administrator, or as `user`."""
        kubeconfig = self.kubeconfig if user is None else self.user_kubeconfig(user)
        flags = [f"--kubeconfig={kubeconfig}", f"--cache-dir={self.folder / 'kubectl-cache'}"]
        command = [await program("kubectl"), *flags, *arguments]
        result = await asyncio.to_thread(subprocess.run, command, input=stdin, capture_output=True, text=True)
        if check and result.returncode:
            raise SandboxError(f"kubectl {' '.join(map(str, arguments))} failed: {result.stderr.strip()}")
        return result

    def audited_writes(self) -> list[dict[str, Any]]:
        """The audit event of every write so far, refused ones included. Needs `audit=True`."""
        *complete_lines, _ = self._audit_log.read_bytes().split(b"\n")
        return [json.loads(line) for line in complete_lines]

    async def _spawn(self, name: str, flags: Sequence[str]) -> Process:
        executable = await program(name)
        process = self.processes.setdefault(name, Process(name, self.folder))
        process.spawn([executable, *flags], _GO_ENVIRONMENT)
        return process

    async def _start_etcd(self) -> None:
        url, peer_url = f"http://{LOOPBACK}:{self._etcd_port}", f"http://{LOOPBACK}:{self.ports.take()}"
        flags = [
            f"--data-dir={self._private / 'etcd'}",
            f"--listen-client-urls={url}",
            f"--advertise-client-urls={url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            f"--quota-backend-bytes={8 << 30}",
            "--unsafe-no-fsync",
            "--heartbeat-interval=50",
            "--election-timeout=250",
            "--logger=zap",
            "--log-level=error",
        ]
        await (await self._spawn("etcd", flags)).wait_until_ready(f"{url}/health")

    def _serving_flags(self) -> list[str]:
        serving = self._authority.issue("api-server", "kube-apiserver")
        return [
            f"--etcd-servers=http://{LOOPBACK}:{self._etcd_port}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self.port}",
            f"--tls-cert-file={serving.certificate}",
            f"--tls-private-key-file={serving.key}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--endpoint-reconciler-type=none",  # Endpoints refuse loopback addresses.
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            # These two wait for controllers that do not run here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            "--profiling=false",
        ]

    def _identity_flags(self) -> list[str]:
        tokens = self._private / "tokens.csv"
        tokens.write_text(f"{self.admin_token},admin,admin,system:masters\n")
        signing = self._authority.issue("service-accounts", "service-accounts")
        proxy_authority = Authority(self._private, "front-proxy-ca")
        proxy = proxy_authority.issue(_FRONT_PROXY, _FRONT_PROXY)
        return [
            "--authorization-mode=RBAC",
            f"--token-auth-file={tokens}",
            f"--client-ca-file={self.ca_file}",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={signing.certificate}",
            f"--service-account-signing-key-file={signing.key}",
            f"--requestheader-client-ca-file={proxy_authority.certificate}",
            f"--requestheader-allowed-names={_FRONT_PROXY}",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
            f"--proxy-client-cert-file={proxy.certificate}",
            f"--proxy-client-key-file={proxy.key}",
        ]

    def _audit_flags(self) -> list[str]:
        policy = self.folder / "audit-policy.json"
        policy.write_text(json.dumps(_AUDIT_POLICY))
        return [f"--audit-policy-file={policy}", f"--audit-log-path={self._audit_log}", "--audit-log-maxsize=100000"]

    def _component_flags(self) -> list[str]:
        return [
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]

    def _write_kubeconfig(self, path: Path, credentials: Mapping[str, str], namespace: str = "default") -> Path:
        name = "kueue-sandbox"
        cluster = {"server": self.url, "certificate-authority-data": _encoded(self.ca_file)}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": credentials}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
            "current-context": name,
        }
        path.touch(mode=0o600)
        path.write_text(json.dumps(kubeconfig, indent=2))
        return path


def _encoded(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()

"""This module gives clients access to a running control plane: kubeconfigs, kubectl and the audit log.

It needs only the control plane's folder, so it works from any process.
"""

import asyncio
import base64
import json
import secrets
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import orjson

from kueue.objects import Json
from kueue.sandbox.errors import SandboxError
from kueue.sandbox.pki import Authority
from kueue.sandbox.ports import Ports
from kueue.sandbox.programs import program

WRITE_VERBS = ("create", "update", "patch", "delete", "deletecollection")


class Access:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.kubeconfig = self.folder / "kubeconfig"
        self.audit_log = self.folder / "audit.log"
        self.ports = Ports()
        self._url_file = self.folder / "url"
        self.private = self.folder / "private"  # It holds the keys and the data, and is removed on exit.
        self._authority = Authority(self.private, "ca")
        self.ca_file = self._authority.certificate

    @property
    def url(self) -> str:
        return self._url_file.read_text()

    def user_kubeconfig(self, user: str, groups: Sequence[str] = ()) -> Path:
        """Write a kubeconfig with a client certificate. The user can do only what RBAC grants."""
        name = f"user-{secrets.token_hex(4)}"
        files = self._authority.issue(name, user, groups)
        credentials = {"client-certificate-data": _encoded(files.certificate), "client-key-data": _encoded(files.key)}
        return self._write_kubeconfig(self.private / f"{name}.kubeconfig", credentials)

    async def service_account_token(self, namespace: str, name: str) -> str:
        return (await self.kubectl("create", "token", name, "-n", namespace, "--duration=8760h")).stdout.strip()

    async def service_account_kubeconfig(self, namespace: str, name: str) -> Path:
        """Write a kubeconfig with a token of an existing ServiceAccount."""
        token = await self.service_account_token(namespace, name)
        path = self.private / f"account-{secrets.token_hex(4)}.kubeconfig"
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

    def audit_mark(self) -> int:
        """Return the current end of the audit log, to pass as `since` later."""
        return self.audit_log.stat().st_size

    def audit_events(self, since: int = 0) -> list[Json]:
        """Return the audit events of every write, and of every request by a ServiceAccount, refused ones included.

        The control plane must have been started with `audit=True`.
        """
        with self.audit_log.open("rb") as log:
            log.seek(since)
            # The server may be in the middle of a line at either end.
            return [orjson.loads(line) for line in log if line.startswith(b'{"kind":"Event"') and line.endswith(b"\n")]

    def audited_writes(self, since: int = 0) -> list[Json]:
        return [event for event in self.audit_events(since) if event["verb"] in WRITE_VERBS]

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

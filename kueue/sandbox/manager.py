"""This module runs the manager as a local process, with the ServiceAccount, arguments and configuration of its Pod."""

import sys
from collections.abc import Sequence
from pathlib import Path

from kueue import documents
from kueue.objects import Json, dig
from kueue.objects.patches import merged
from kueue.sandbox.installation import Installation
from kueue.sandbox.ports import LOOPBACK
from kueue.sandbox.process import Process, until

OUR_MANAGER = (sys.executable, "-m", "kueue", "manager")


class ManagerProcess(Process):
    """Replicas share their ports, as Pods do, and differ in their loopback address."""

    def __init__(
        self,
        installation: Installation,
        executable: Sequence[str | Path] = OUR_MANAGER,
        *,
        configuration: Json | None = None,
        replica: int = 1,
        kubeconfig: Path | None = None,
    ) -> None:
        super().__init__("manager" if replica == 1 else f"manager-{replica}", installation.access.folder)
        self.installation = installation
        self.executable = executable
        self.host = f"{LOOPBACK.removesuffix('1')}{replica}"
        self.ports = installation.ports
        self.configuration = installation.shipped_configuration if configuration is None else configuration
        self.overrides: Json = {}
        self.certificate_folder = installation.access.folder / f"{self.name}-certificates"
        self._connection_flags = [f"--kubeconfig={kubeconfig}"] if kubeconfig else []

    def replica(self, number: int = 2) -> "ManagerProcess":
        """Return another replica, not yet started. The API server calls it only after its `take_traffic`."""
        other = ManagerProcess(self.installation, self.executable, configuration=self.configuration, replica=number)
        other.overrides = self.overrides
        return other

    async def take_traffic(self) -> None:
        await self.installation.route_to(self.host)

    async def start(self, overrides: Json | None = None, *, wait: bool = True) -> None:
        """Start the manager. `overrides` is a merge patch for its configuration, which later starts keep using."""
        if overrides is not None:
            self.overrides = overrides
        self.spawn(await self.command(), self.environment)
        if wait:
            await self.wait_until_serving()

    async def restart(self, overrides: Json | None = None) -> None:
        if self.running:
            await self.stop()
        await self.start(overrides)

    async def wait_until_serving(self) -> None:
        """Wait until the manager is ready and reachable through the API server. It may not be the leader yet."""
        configuration = self._effective_configuration()
        path = dig(configuration, "health", "readinessEndpointName") or "/readyz"
        await self.wait_until_ready(f"http://{self.host}:{self.ports.health}{path}")
        if dig(configuration, "featureGates", "VisibilityOnDemand") is not False:
            await until(self._is_aggregated, "the visibility API to be available", self.log_tail)

    async def command(self) -> list[str | Path]:
        """Return the manager's command line, after writing the files that it names."""
        pod_spec = self.installation.pod_spec
        self._connection_flags = self._connection_flags or await self._issue_credentials()
        file = self.installation.access.folder / f"{self.name}-config.yaml"
        file.write_text(documents.dump(self._effective_configuration()))
        shipped = pod_spec["containers"][0].get("args", ())
        flags = [flag for flag in shipped if flag.startswith("--") and not flag.startswith("--config")]
        return [*self.executable, f"--config={file}", *self._connection_flags, *flags]

    @property
    def environment(self) -> dict[str, str]:
        variables = self.installation.pod_spec["containers"][0].get("env", ())
        plain = {variable["name"]: variable["value"] for variable in variables if "value" in variable}
        return {**plain, "POD_NAMESPACE": self.installation.namespace}

    async def _issue_credentials(self) -> list[str]:
        """Return the flags that connect as the Pod's ServiceAccount.

        Our manager gets the files that its Pod would get, so that its memory and start-up time are those of a Pod.
        Another program, such as Kueue or an earlier release, takes only a kubeconfig.
        """
        access, namespace = self.installation.access, self.installation.namespace
        account = self.installation.pod_spec["serviceAccountName"]
        if self.executable != OUR_MANAGER:
            return [f"--kubeconfig={await access.service_account_kubeconfig(namespace, account)}"]
        folder = access.private / f"{self.name}-serviceaccount"
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / "token").write_text(await access.service_account_token(namespace, account))
        (folder / "ca.crt").write_bytes(access.ca_file.read_bytes())
        (folder / "namespace").write_text(namespace)
        return [f"--server={access.url}", f"--service-account-dir={folder}"]

    async def _is_aggregated(self) -> bool:
        self.check()
        return await self.installation.api_services_are_available()

    def _effective_configuration(self) -> Json:
        local = {
            "webhook": {"host": self.host, "port": self.ports.webhook, "certDir": str(self.certificate_folder)},
            "visibilityServer": {"bindAddress": self.host, "bindPort": self.ports.visibility},
            "metrics": {"bindAddress": f"{self.host}:{self.ports.metrics}"},
            "health": {"healthProbeBindAddress": f"{self.host}:{self.ports.health}"},
        }
        return merged(merged(self.configuration, self.overrides), local)

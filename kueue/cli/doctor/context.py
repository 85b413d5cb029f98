"""What every check is given, and what it gives back."""

import re
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import click

from kueue.api.config import ConfigError, Configuration, load
from kueue.api.resources import WORKLOADS
from kueue.cli.client.session import Session
from kueue.install.naming import Install
from kueue.objects import Json, dig
from kueue.objects.builtin import CONFIG_MAPS, CRDS, DEPLOYMENTS

CONFIG_FILE = "controller_manager_config.yaml"


class CheckFinding(NamedTuple):
    subject: str
    problem: str
    remedy: str
    severity: Literal["error", "warning"] = "error"


@dataclass(frozen=True, slots=True)
class CheckContext:
    """One install, of this manager or of Kueue's."""

    session: Session
    names: Install
    ours: Json | None
    upstream: Json | None
    scrape_command: str = ""  # It prints a replica's metrics.

    @classmethod
    async def find(cls, session: Session) -> Self:
        """The CRDs are cluster-wide, and their conversion webhook tells the install's namespace and prefix."""
        definition = await session.find(CRDS, WORKLOADS.qualified_name)
        if definition is None:
            raise click.ClickException(f"Kueue is not installed: there is no CRD {WORKLOADS.qualified_name}")
        names = Install()
        if service := dig(definition, "spec", "conversion", "webhook", "clientConfig", "service"):
            names = Install(service["name"].removesuffix("-webhook-service"), service["namespace"])
        ours = await session.find(DEPLOYMENTS, names.deployment, names.namespace)
        upstream = await session.find(DEPLOYMENTS, names.kueue_deployment, names.namespace)
        if not (ours or upstream):
            wanted = f"{names.deployment} nor {names.kueue_deployment}"
            raise click.ClickException(f"the CRDs point to {names.namespace}, which has neither Deployment {wanted}")
        return cls(session, names, ours, upstream)

    @property
    def deployment(self) -> Json:
        return self.ours or self.upstream or {}

    @property
    def gates_flag(self) -> str | None:
        containers = self.deployment["spec"]["template"]["spec"]["containers"]
        arguments = " ".join(word for each in containers for word in each.get("args", ()))
        found = re.search(r"--feature-gates[= ](\S+)", arguments)
        return found[1] if found else None

    async def configuration(self) -> Configuration:
        """Raises ConfigError if the manager would refuse to read it."""
        config_map = await self.session.get(CONFIG_MAPS, self.names.config_map, self.names.namespace)
        text = dig(config_map, "data", CONFIG_FILE) or ""
        return load(text.encode(), self.gates_flag, self.names.namespace)

    async def usable_configuration(self) -> Configuration:
        """For the checks that leave a bad configuration to the one that reports it."""
        try:
            return await self.configuration()
        except ConfigError:
            return load(own_namespace=self.names.namespace)


Check = Callable[[CheckContext], AsyncIterator[CheckFinding]]

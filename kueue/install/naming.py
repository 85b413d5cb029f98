"""This module names the objects of one installation. The chart's templates use the same names, which a test checks."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from kueue.api.resources import VERSIONS, VISIBILITY_GROUP
from kueue.objects import Resource
from kueue.objects.builtin import MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS

DEFAULT_PREFIX = "kueue"
DEFAULT_NAMESPACE = "kueue-system"


API_SERVICES = tuple(f"{version}.{VISIBILITY_GROUP}" for version in VERSIONS)


@dataclass(frozen=True, slots=True)
class Install:
    """The names are the same as Kueue's, so that an installation can take over from it.

    The Deployment is the exception: its selector differs from Kueue's, and a selector cannot be changed.
    """

    prefix: str = DEFAULT_PREFIX
    namespace: str = DEFAULT_NAMESPACE

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        return cls(
            prefix=environment.get("KUEUE_NAME_PREFIX") or DEFAULT_PREFIX,
            namespace=environment.get("POD_NAMESPACE") or DEFAULT_NAMESPACE,
        )

    @property
    def deployment(self) -> str:
        return f"{self.prefix}-controller"

    @property
    def kueue_deployment(self) -> str:
        """Return the name of Kueue's own Deployment, which a takeover replaces."""
        return f"{self.prefix}-controller-manager"

    @property
    def service_account(self) -> str:
        return f"{self.prefix}-controller-manager"

    @property
    def username(self) -> str:
        """Return the user name by which the API server knows the manager."""
        return f"system:serviceaccount:{self.namespace}:{self.service_account}"

    @property
    def config_map(self) -> str:
        return f"{self.prefix}-manager-config"

    @property
    def certificate_secret(self) -> str:
        return f"{self.prefix}-webhook-server-cert"

    @property
    def webhook_service(self) -> str:
        return f"{self.prefix}-webhook-service"

    @property
    def metrics_service(self) -> str:
        return f"{self.prefix}-controller-manager-metrics-service"

    @property
    def visibility_service(self) -> str:
        return f"{self.prefix}-visibility-server"

    @property
    def dns_names(self) -> tuple[str, ...]:
        """Return the DNS names of the serving certificate. One certificate serves all three Services."""
        services = (self.webhook_service, self.metrics_service, self.visibility_service)
        return tuple(f"{service}.{self.namespace}.svc" for service in services)

    @property
    def mutating_webhooks(self) -> str:
        return f"{self.prefix}-mutating-webhook-configuration"

    @property
    def validating_webhooks(self) -> str:
        return f"{self.prefix}-validating-webhook-configuration"

    @property
    def unlabelled_mutating_webhooks(self) -> str:
        return f"{self.prefix}-unlabelled-mutating-webhook-configuration"

    @property
    def unlabelled_validating_webhooks(self) -> str:
        return f"{self.prefix}-unlabelled-validating-webhook-configuration"

    @property
    def webhook_configurations(self) -> list[tuple[Resource, str]]:
        return [
            (MUTATING_WEBHOOKS, self.mutating_webhooks),
            (MUTATING_WEBHOOKS, self.unlabelled_mutating_webhooks),
            (VALIDATING_WEBHOOKS, self.validating_webhooks),
            (VALIDATING_WEBHOOKS, self.unlabelled_validating_webhooks),
        ]

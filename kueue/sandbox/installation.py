"""This module installs the manifests so that the API server calls a local process instead of the manager's Pods.

Each Service becomes an ExternalName for a loopback address, and whatever refers to a Service gets the real port.
Certificates keep their Services' names. The Deployment is kept, with no replicas, as the description of the process.
"""

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import orjson
import yaml

from kueue.kube.client.rest import Client
from kueue.objects import Json, dig, key_of
from kueue.objects.builtin import API_SERVICES, CRDS, SERVICES
from kueue.objects.conditions import is_true
from kueue.objects.patches import clone
from kueue.sandbox.access import Access
from kueue.sandbox.ports import LOOPBACK, Ports
from kueue.sandbox.process import until


class ManagerPorts(NamedTuple):
    webhook: int
    visibility: int
    metrics: int
    health: int

    @classmethod
    def take(cls, ports: Ports) -> Self:
        return cls(*(ports.take() for _ in cls._fields))


def rewire(manifests: Iterable[Json], ports: ManagerPorts) -> list[Json]:
    objects = [clone(manifest) for manifest in manifests]
    for obj in objects:
        match obj["kind"]:
            case "Service":
                obj["spec"] = {"type": "ExternalName", "externalName": LOOPBACK}
            case "Deployment":
                obj["spec"]["replicas"] = 0
            case "APIService":
                obj["spec"]["service"]["port"] = ports.visibility
        for service in _webhook_services(obj):
            service["port"] = ports.webhook
    return objects


def _webhook_services(obj: Json) -> Iterator[Json]:
    for webhook in [*(obj.get("webhooks") or ()), dig(obj, "spec", "conversion", "webhook")]:
        if service := dig(webhook, "clientConfig", "service"):
            yield service


@dataclass(frozen=True)
class Installation:
    access: Access
    client: Client
    ports: ManagerPorts
    objects: Sequence[Json]

    @classmethod
    async def apply(cls, access: Access, client: Client, manifests: Iterable[Json]) -> Self:
        """Rewire the manifests to ports of their own, apply them, and wait until their kinds are served."""
        ports = ManagerPorts.take(access.ports)
        objects = sorted(rewire(manifests, ports), key=lambda obj: obj["kind"] != "Namespace")
        text = orjson.dumps({"apiVersion": "v1", "kind": "List", "items": objects}).decode()
        await access.kubectl("apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-", stdin=text)
        installation = cls(access, client, ports, objects)
        await until(installation._kinds_are_established, "the CRDs to be established")
        return installation

    def of_kind(self, kind: str) -> list[Json]:
        return [obj for obj in self.objects if obj["kind"] == kind]

    @property
    def namespace(self) -> str:
        return str(self.of_kind("Deployment")[0]["metadata"]["namespace"])

    @property
    def pod_spec(self) -> Json:
        return dict(self.of_kind("Deployment")[0]["spec"]["template"]["spec"])

    @property
    def username(self) -> str:
        return f"system:serviceaccount:{self.namespace}:{self.pod_spec['serviceAccountName']}"

    @property
    def shipped_configuration(self) -> Json:
        [text] = [text for obj in self.of_kind("ConfigMap") for text in obj["data"].values()]
        return dict(yaml.safe_load(text))

    async def route_to(self, host: str) -> None:
        """Point the Services at another replica. As in a cluster, open connections stay where they are."""
        for service in self.of_kind("Service"):
            await self.client.merge_patch(SERVICES, key_of(service), {"spec": {"externalName": host}})

    async def api_services_are_available(self) -> bool:
        names = [key_of(obj) for obj in self.of_kind("APIService")]
        missing = [name for name in names if not is_true(await self.client.get(API_SERVICES, name), "Available")]
        for name in missing:
            # The API server backs off for up to 30 seconds, but checks again at once after any change.
            stamp = {"sandbox.kueue-py.io/checked-at": str(time.time())}
            await self.client.merge_patch(API_SERVICES, name, {"metadata": {"annotations": stamp}})
        return not missing

    async def _kinds_are_established(self) -> bool:
        reads = (self.client.get(CRDS, key_of(obj)) for obj in self.of_kind("CustomResourceDefinition"))
        return all(is_true(definition, "Established") for definition in await asyncio.gather(*reads))

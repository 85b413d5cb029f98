"""This module keeps our CA in the `caBundle` of the webhook configurations, CRDs and APIServices that point at us."""

import asyncio
import base64
import time
from collections.abc import Iterable

from kueue.kube.certs.rotator import FIELD_MANAGER
from kueue.kube.client.rate import HANDSHAKE_SECONDS
from kueue.kube.client.rest import Client
from kueue.kube.informer.informer import Informer
from kueue.kube.runtime.workqueue import WorkQueue
from kueue.objects import Json, Resource, dig
from kueue.objects.builtin import API_SERVICES, CRDS

# For a moment, replicas may disagree on the bundle. They must not fight at full speed.
SECONDS_BETWEEN_PATCHES = 1.0


class CaInjector:
    """Every replica runs one, on a client with no write guard.

    It needs get, list, watch and patch on the named objects only. It watches their metadata, and reads a whole object
    only when that has changed. An absent object needs nothing.
    """

    def __init__(self, client: Client, targets: Iterable[tuple[Resource, str]]) -> None:
        self.ca = b""
        self._client = client
        self._queue = WorkQueue("ca-injection", self._reconcile, workers=2)
        self._targets = {f"{resource.plural}/{name}": self._watch(resource, name) for resource, name in targets}
        self._carried: dict[str, bytes] = {}
        self._checked_version: dict[str, str] = {}
        self._next_patch: dict[str, float] = {}
        self._has_ca = asyncio.Event()

    @property
    def trusted(self) -> bool:
        """Whether every target carries the present CA."""
        return self.is_published(self.ca)

    def is_published(self, ca: bytes) -> bool:
        return bool(ca) and all(self._carried.get(target) == ca for target in self._targets)

    def set_ca(self, ca: bytes) -> None:
        if ca and ca != self.ca:
            self.ca = ca
            self._has_ca.set()
            for target in self._targets:
                self._queue.add(target)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._queue.run())
            for informer in self._targets.values():
                # Let the other informers connect first, since admission waits for them.
                await asyncio.sleep(2 * HANDSHAKE_SECONDS)
                tasks.create_task(informer.run())

    def _watch(self, resource: Resource, name: str) -> Informer:
        informer = Informer(self._client, resource, field_selector=f"metadata.name={name}", metadata_only=True)
        informer.subscribe(lambda _key, _old, _new: self._queue.add(f"{resource.plural}/{name}"))
        return informer

    async def _reconcile(self, target: str) -> float | None:
        await self._has_ca.wait()
        informer, name, ca = self._targets[target], target.partition("/")[2], self.ca
        if self._carried.get(target) == ca and informer.version_of(name) == self._checked_version[target]:
            return None
        obj = await self._client.find(informer.resource, name)
        if obj and (operations := _operations(informer.resource, obj, base64.b64encode(ca).decode())):
            self._carried.pop(target, None)
            if (wait := self._next_patch.get(target, 0) - time.monotonic()) > 0:
                return wait
            fence = {"op": "replace", "path": "/metadata/resourceVersion", "value": obj["metadata"]["resourceVersion"]}
            obj = await self._client.json_patch(
                informer.resource, name, [fence, *operations], field_manager=FIELD_MANAGER
            )
            self._next_patch[target] = time.monotonic() + SECONDS_BETWEEN_PATCHES
        self._carried[target] = ca
        self._checked_version[target] = dig(obj, "metadata", "resourceVersion")
        return None


def _operations(resource: Resource, obj: Json, bundle: str) -> list[Json]:
    holders = _holders(resource, obj)
    operations: list[Json] = [
        {"op": "add", "path": f"{path}/caBundle", "value": bundle}
        for path, holder in holders.items()
        if holder.get("caBundle") != bundle
    ]
    # An APIService may not have both a caBundle and insecureSkipTLSVerify.
    insecure = [path for path, holder in holders.items() if holder.get("insecureSkipTLSVerify")]
    return operations + [{"op": "remove", "path": f"{path}/insecureSkipTLSVerify"} for path in insecure]


def _holders(resource: Resource, obj: Json) -> dict[str, Json]:
    """Return the parts of the object that take a caBundle, by their JSON pointer."""
    if resource == CRDS:
        config = dig(obj, "spec", "conversion", "webhook", "clientConfig")
        return {"/spec/conversion/webhook/clientConfig": config} if config else {}
    if resource == API_SERVICES:
        return {"/spec": obj["spec"]} if obj["spec"].get("service") else {}
    return {f"/webhooks/{i}/clientConfig": each["clientConfig"] for i, each in enumerate(obj.get("webhooks") or ())}

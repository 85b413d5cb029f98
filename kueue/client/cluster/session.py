"""This module has the session through which the Python client and the commands talk to the cluster.

The HTTP client is imported and connected on first use, so that help and usage errors do not wait for it.
"""

import contextlib
import functools
import os
import re
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING

from kueue.api.resources import GROUP
from kueue.client.errors import ClientError, InvalidInput, NotServed
from kueue.kube.client.errors import Conflict, NotFound
from kueue.objects import Json, Resource, key_of, make_key
from kueue.objects.patches import fenced_diff, merge_diff

if TYPE_CHECKING:
    import builtins

    from kueue.kube.auth.rest_config import Overrides
    from kueue.kube.client.rest import Client

PAGE_SIZE_VARIABLE = "KUEUECTL_LIST_REQUEST_LIMIT"
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


class Session:
    def __init__(
        self,
        kubeconfig: str | os.PathLike[str] | None,
        context: str | None,
        namespace: str | None,
        *,
        overrides: "Overrides",
        request_timeout: float,
        user_agent: str,
        on_warning: Callable[[str], None],
    ) -> None:
        """A `request_timeout` of 0 sets no limit."""
        self._kubeconfig = kubeconfig
        self._context = context
        self._namespace = namespace
        self._overrides = overrides
        self._request_timeout = request_timeout
        self._user_agent = user_agent
        self._on_warning = on_warning
        self._client: Client | None = None
        self._warned: set[str] = set()
        self.retries_while_busy = True  # A caller that will ask again by itself may turn this off.

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._on_warning(text)

    @functools.cached_property
    def namespace(self) -> str:
        from kueue.kube.auth.rest_config import find_rest_config

        name = self._namespace or find_rest_config(self._kubeconfig, self._context, self._overrides).namespace
        if not _NAMESPACE.fullmatch(name):
            raise ClientError(f"{name!r} cannot be the name of a namespace")
        return name

    def scope(self, all_namespaces: bool) -> str:
        return "" if all_namespaces else self.namespace

    async def client(self) -> "Client":
        if self._client is None:
            from kueue.kube.client.rest import Client

            connected = await Client.connect(
                self._kubeconfig,
                self._context,
                user_agent=self._user_agent,
                overrides=self._overrides,
                request_timeout=self._request_timeout,
            )
            if self._client is None:
                self._client = connected
                connected.hooks.on_warning = self.warn
            else:
                # Another task connected while this one loaded the credentials.
                await connected.close()
        return self._client

    async def close(self) -> None:
        if self._client is not None:
            await self._client.close()

    async def read(self, path: str, accept: str = "application/json", **params: str) -> Json:
        return await (await self.client()).request("GET", path, params=params, accept=accept)

    async def get(self, resource: Resource, name: str, namespace: str = "") -> Json:
        if "/" in name:
            raise InvalidInput(f"{name!r} cannot be the name of a {resource.kind}.")
        key = make_key(namespace or self.namespace, name) if resource.namespaced else name
        with _served(resource):
            return await (await self.client()).get(resource, key)

    async def find(self, resource: Resource, name: str, namespace: str = "") -> Json | None:
        try:
            return await self.get(resource, name, namespace)
        except NotFound:
            return None

    async def items(
        self, resource: Resource, namespace: str = "", labels: str = "", fields: str = ""
    ) -> AsyncIterator[Json]:
        """Yield the objects, fetching them page by page. An empty namespace means all namespaces."""
        size = page_size()
        with _served(resource):
            async for page in (await self.client()).pages(resource, namespace, labels, fields, page_size=size):
                for item in page["items"]:
                    yield item

    async def list(
        self, resource: Resource, namespace: str = "", labels: str = "", fields: str = ""
    ) -> "builtins.list[Json]":
        return [item async for item in self.items(resource, namespace, labels, fields)]

    async def create(self, resource: Resource, obj: Json, dry_run: str) -> Json:
        if dry_run == "client":
            return obj
        with _served(resource):
            return await (await self.client()).create(resource, obj, dry_run=dry_run == "server")

    async def update(self, resource: Resource, old: Json, new: Json, dry_run: str, *, fenced: bool = False) -> Json:
        if dry_run == "client":
            return new
        patch = fenced_diff(old, new) if fenced else merge_diff(old, new)
        return await (await self.client()).merge_patch(resource, key_of(old), patch, dry_run=dry_run == "server")

    async def delete(self, resource: Resource, namespace: str, identity: Json, dry_run: str) -> bool:
        """Delete the object with that name and UID, or return False if it is gone. A new object of that name stays."""
        if dry_run == "client":
            return True
        key = make_key(namespace, identity["name"])
        try:
            await (await self.client()).delete(resource, key, uid=identity["uid"], dry_run=dry_run == "server")
        except (NotFound, Conflict):
            return False
        return True


def page_size() -> int:
    text = os.environ.get(PAGE_SIZE_VARIABLE) or "100"
    if not re.fullmatch("[0-9]{1,9}", text):
        raise ClientError(f"{PAGE_SIZE_VARIABLE} must be a whole number, not {text!r}")
    return int(text)


@contextlib.contextmanager
def _served(resource: Resource) -> Iterator[None]:
    """Turn the API server's 404 into NotServed if it names no object, because then the kind is missing."""
    try:
        yield
    except NotFound as error:
        if error.details.get("name") or error.message.endswith('" not found'):
            raise
        cause = "Kueue is not installed, or too old" if resource.group == GROUP else f"there is no {resource.kind} kind"
        raise NotServed(f"{cause}: the cluster serves no {resource.plural} at {resource.api_version}") from error

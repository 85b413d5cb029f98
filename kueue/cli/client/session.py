"""This module has the session through which a command talks to the cluster.

The client is imported and connected on first use, so that help and usage errors do not wait for it.
"""

import contextlib
import functools
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import click

from kueue.api.resources import GROUP
from kueue.cli.flag_values import key_value, parse_duration
from kueue.cli.groups import connection_flags
from kueue.cli.text import clean, note
from kueue.kube.client.errors import Conflict, KubeError, NotFound, Unauthorized
from kueue.objects import Json, Resource, key_of, make_key
from kueue.objects.patches import fenced_diff, merge_diff

if TYPE_CHECKING:
    import builtins

    from kueue.kube.auth.rest_config import Overrides
    from kueue.kube.client.rest import Client

PAGE_SIZE_VARIABLE = "KUEUECTL_LIST_REQUEST_LIMIT"
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_T = TypeVar("_T")

all_namespaces_option = click.option("-A", "--all-namespaces", is_flag=True, help="Look in every namespace.")


class NotServed(click.ClickException):
    """The cluster does not serve a kind at all."""


class Session:
    def __init__(self, flags: Mapping[str, Any]) -> None:
        self._flags = flags
        self._client: Client | None = None
        self._warned: set[str] = set()

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            note(f"Warning: {text}")

    @functools.cached_property
    def namespace(self) -> str:
        from kueue.kube.auth.rest_config import find_rest_config

        flags = self._flags
        name = flags.get("--namespace")
        name = name or find_rest_config(flags.get("--kubeconfig"), flags.get("--context"), _overrides(flags)).namespace
        if not _NAMESPACE.fullmatch(name):
            raise click.ClickException(f"{name!r} cannot be the name of a namespace")
        return str(name)

    def scope(self, all_namespaces: bool) -> str:
        return "" if all_namespaces else self.namespace

    async def client(self) -> "Client":
        if self._client is None:
            from kueue.kube.client.rest import Client

            self._client = await Client.connect(
                self._flags.get("--kubeconfig"),
                self._flags.get("--context"),
                user_agent="kubectl-kueue",
                overrides=_overrides(self._flags),
                request_timeout=parse_duration("--request-timeout", self._flags.get("--request-timeout", "0")),
            )
            self._client.hooks.on_warning = self.warn
        return self._client

    async def close(self) -> None:
        if self._client is not None:
            await self._client.close()

    async def read(self, path: str, accept: str = "application/json", **params: str) -> Json:
        return await (await self.client()).request("GET", path, params=params, accept=accept)

    async def get(self, resource: Resource, name: str, namespace: str = "") -> Json:
        if "/" in name:
            raise click.UsageError(f"{name!r} cannot be the name of a {resource.kind}.")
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
        raise click.ClickException(f"{PAGE_SIZE_VARIABLE} must be a whole number, not {text!r}")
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


def _overrides(flags: Mapping[str, Any]) -> "Overrides":
    from kueue.kube.auth.rest_config import Overrides

    extra: dict[str, list[str]] = {}
    for entry in flags.get("--as-user-extra", ()):
        key, value = key_value("--as-user-extra", entry)
        extra.setdefault(key, []).append(value)
    return Overrides(
        server=flags.get("--server"),
        token=flags.get("--token"),
        certificate_authority=flags.get("--certificate-authority"),
        client_certificate=flags.get("--client-certificate"),
        client_key=flags.get("--client-key"),
        insecure_skip_tls_verify="--insecure-skip-tls-verify" in flags,
        tls_server_name=flags.get("--tls-server-name"),
        cluster=flags.get("--cluster"),
        user=flags.get("--user"),
        as_user=flags.get("--as"),
        as_groups=flags.get("--as-group", ()),
        as_uid=flags.get("--as-uid"),
        as_user_extra=extra,
    )


def run(flags: Mapping[str, Any], work: Callable[[Session], Awaitable[_T]]) -> _T:
    """Run `work` in a new session, and turn any error from the cluster into a message of one line."""
    import asyncio

    async def in_session() -> _T:
        session = Session(flags)
        try:
            return await work(session)
        finally:
            await session.close()

    try:
        return asyncio.run(in_session())
    except Unauthorized as error:
        raise click.ClickException("the cluster did not accept your credentials: log in again") from error
    except KubeError as error:
        raise click.ClickException(clean(" ".join(str(error).split()))) from error


def on_cluster(command: Callable[..., Awaitable[_T]]) -> Callable[..., _T]:
    """Turn `async def command(session, ...)` into the plain function that click calls."""

    @functools.wraps(command)
    def call(**arguments: Any) -> _T:
        return run(connection_flags(click.get_current_context()), lambda session: command(session, **arguments))

    return call

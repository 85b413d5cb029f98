"""This module authenticates and authorizes callers by asking the API server, and caches its answers briefly."""

import hashlib
import logging
import ssl
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import unquote

import orjson
from aiohttp import web

from kueue.kube.client.rest import Client
from kueue.kube.informer.informer import Informer
from kueue.objects import Json, Resource, dig
from kueue.objects.builtin import CONFIG_MAPS

TOKEN_REVIEWS = Resource("authentication.k8s.io", "v1", "tokenreviews", "TokenReview", namespaced=False)
ACCESS_REVIEWS = Resource("authorization.k8s.io", "v1", "subjectaccessreviews", "SubjectAccessReview", namespaced=False)
REMEMBERED = 4096

log = logging.getLogger(__name__)
_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class User:
    name: str
    groups: tuple[str, ...] = ()
    uid: str = ""
    extra: Mapping[str, list[str]] | None = None


class Reviewer:
    """This needs a client with no write guard.

    If the API server cannot answer it raises KubeError: deny the request.
    """

    def __init__(
        self, client: Client, *, token_seconds: float = 60, allow_seconds: float = 10, deny_seconds: float = 10
    ) -> None:
        self._client = client
        self._token_seconds, self._allow_seconds, self._deny_seconds = token_seconds, allow_seconds, deny_seconds
        self._users: _ExpiringCache[User | None] = _ExpiringCache()
        self._verdicts: _ExpiringCache[bool] = _ExpiringCache()

    async def bearer(self, request: web.BaseRequest) -> User | None:
        """Return the user who owns the request's bearer token."""
        scheme, _, token = request.headers.get("Authorization", "").strip().partition(" ")
        return await self.authenticate(token.strip()) if scheme.lower() == "bearer" else None

    async def authenticate(self, token: str) -> User | None:
        if not token or not token.isascii():
            return None
        digest = hashlib.sha256(token.encode()).digest()
        if known := self._users.recall(digest):
            return known[0]
        status = (await self._client.create(TOKEN_REVIEWS, {"spec": {"token": token}})).get("status") or {}
        user = None
        if status.get("authenticated") is True:
            found = status["user"]
            user = User(found["username"], tuple(found.get("groups") or ()), found.get("uid", ""), found.get("extra"))
        self._users.keep(digest, user, self._token_seconds if user else self._deny_seconds)
        return user

    async def may_request(self, user: User, verb: str, path: str) -> bool:
        return await self._review(user, {"nonResourceAttributes": {"verb": verb, "path": path}})

    async def may(
        self, user: User, verb: str, resource: Resource, namespace: str = "", name: str = "", subresource: str = ""
    ) -> bool:
        attributes = {"verb": verb, "group": resource.group, "version": resource.version, "resource": resource.plural}
        attributes |= {"namespace": namespace, "name": name, "subresource": subresource}
        return await self._review(user, {"resourceAttributes": attributes})

    async def _review(self, user: User, attributes: Json) -> bool:
        if "system:masters" in user.groups:
            return True
        spec = {"user": user.name, "groups": user.groups, "uid": user.uid, "extra": user.extra, **attributes}
        try:
            digest = hashlib.sha256(orjson.dumps(spec)).digest()
        except orjson.JSONEncodeError:  # A header or the path was not UTF-8.
            return False
        if known := self._verdicts.recall(digest):
            return known[0]
        allowed = dig(await self._client.create(ACCESS_REVIEWS, {"spec": spec}), "status", "allowed") is True
        self._verdicts.keep(digest, allowed, self._allow_seconds if allowed else self._deny_seconds)
        return allowed


class FrontProxy:
    """This believes identity headers only from the API server's own proxy, which is known by its client certificate.

    `on_ca` must pass the CA to `Server.set_client_ca`, and that server must trust no other CA.
    """

    def __init__(self, client: Client, on_ca: Callable[[bytes], None]) -> None:
        selector = "metadata.name=extension-apiserver-authentication"
        self._config_maps = Informer(client, CONFIG_MAPS, namespace="kube-system", field_selector=selector)
        self._config_maps.subscribe(self._configure)
        self._on_ca = on_ca
        self._settings: dict[str, list[str]] = {}
        self.synced = self._config_maps.synced

    async def run(self) -> None:
        await self._config_maps.run()

    def identify(self, request: web.BaseRequest) -> User | None:
        if not self._settings or not self._is_proxy(request.get_extra_info("peercert")):
            return None
        if not (names := self._values(request, "username-headers")):
            return None
        groups = self._values(request, "group-headers")
        if names[0] != "system:anonymous" and not {"system:authenticated", "system:unauthenticated"} & set(groups):
            groups.append("system:authenticated")
        uid = next(iter(self._values(request, "uid-headers")), "")
        return User(names[0], tuple(groups), uid, self._extra(request))

    def _is_proxy(self, certificate: Json | None) -> bool:
        if not certificate:
            return False
        names = [value for part in certificate.get("subject", ()) for field, value in part if field == "commonName"]
        allowed = self._settings["allowed-names"]
        return not allowed or (bool(names) and names[-1] in allowed)

    def _values(self, request: web.BaseRequest, setting: str) -> list[str]:
        return [value for header in self._settings[setting] for value in request.headers.getall(header, ()) if value]

    def _extra(self, request: web.BaseRequest) -> dict[str, list[str]]:
        extra: dict[str, list[str]] = {}
        for prefix in self._settings["extra-headers-prefix"]:
            for header, value in request.headers.items():
                if header.lower().startswith(prefix.lower()):
                    extra.setdefault(unquote(header[len(prefix) :].lower()), []).append(value)
        return extra

    def _configure(self, _key: str, _old: Json | None, new: Json | None) -> None:
        """Settings that cannot be read leave nobody trusted."""
        data = dig(new, "data") or {}
        self._settings = {}
        try:
            self._on_ca(data.get("requestheader-client-ca-file", "").encode())
            self._settings = {
                name: _strings(data.get(f"requestheader-{name}"))
                for name in (
                    "allowed-names",
                    "username-headers",
                    "uid-headers",
                    "group-headers",
                    "extra-headers-prefix",
                )
            }
        except (ssl.SSLError, ValueError) as error:
            log.error("Cannot read the front proxy's settings", extra={"error": str(error)})


def _strings(text: str | None) -> list[str]:
    values = orjson.loads(text or "null") or []
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise ValueError(f"{text} is not a list of strings")
    return values


class _ExpiringCache(Generic[_T]):
    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, tuple[_T, float]] = OrderedDict()

    def recall(self, digest: bytes) -> tuple[_T, float] | None:
        entry = self._entries.get(digest)
        return entry if entry and entry[1] > time.monotonic() else None

    def keep(self, digest: bytes, value: _T, seconds: float) -> None:
        self._entries[digest] = value, time.monotonic() + seconds
        self._entries.move_to_end(digest)
        if len(self._entries) > REMEMBERED:
            self._entries.popitem(last=False)

"""This module turns a RestConfig into request headers and a TLS context, and renews them when they expire."""

import asyncio
import math
import ssl
import time
from dataclasses import dataclass
from urllib.parse import quote

from kueue.kube.auth.files import read_credential, read_pem
from kueue.kube.auth.rest_config import RestConfig
from kueue.kube.certs.bundle import client_context
from kueue.kube.client.errors import KubeconfigError
from kueue.objects import Json, dig

REREAD_SECONDS = 60.0
EXPIRY_MARGIN_SECONDS = 10.0

_SHORTEST_SECRET = 8  # A shorter one would match ordinary words.


@dataclass(frozen=True, slots=True)
class Identity:
    headers: tuple[tuple[str, str], ...]
    tls: ssl.SSLContext
    expires: float  # This is on the wall clock, which unlike the monotonic one runs while a laptop sleeps.

    def redact(self, reply: bytes) -> bytes:
        """Remove our credential from a reply, because some proxies quote the request in their error page."""
        secret = dict(self.headers).get("Authorization", "").partition(" ")[2].encode()
        return reply.replace(secret, b"[credential]") if len(secret) >= _SHORTEST_SECRET else reply


class Credentials:
    def __init__(self, rest_config: RestConfig) -> None:
        self._rest_config = rest_config
        self._identity: Identity | None = None
        self._tls: tuple[tuple[bytes, ...], ssl.SSLContext] | None = None
        self._loading = asyncio.Lock()

    async def current(self) -> Identity:
        if self._identity is None or time.time() >= self._identity.expires:
            return await self.renew(self._identity)
        return self._identity

    async def renew(self, stale: Identity | None) -> Identity:
        """Load the credentials again, once for all the callers who found the same ones stale."""
        async with self._loading:
            if self._identity is None or self._identity is stale:
                self._identity = await self._load_without_leaking()
            return self._identity

    async def _load_without_leaking(self) -> Identity:
        """Hide the error of an untrusted kubeconfig's plugin, because it may quote the credential."""
        try:
            return await self._load()
        except Exception:
            if self._rest_config.untrusted and self._rest_config.user.keys() & {"exec", "auth-provider"}:
                raise KubeconfigError("the credential plugin failed") from None
            raise

    async def _load(self) -> Identity:
        user = self._rest_config.user
        key_pair = read_pem(user, "client-certificate"), read_pem(user, "client-key")
        authorization, expires = "", time.time() + REREAD_SECONDS
        # A Pod and most MultiKueue workers have a plain token, which must not cost the import of kubernetes-asyncio.
        if user.get("tokenFile") or user.get("token"):
            authorization = _bearer(read_credential(user["tokenFile"]) if user.get("tokenFile") else user["token"])
        elif user.get("exec"):
            from kueue.kube.auth.exec_plugin import run_plugin

            issued = await run_plugin(self._rest_config)
            authorization = _bearer(issued.token)
            if issued.certificate:
                key_pair = issued.certificate.encode(), (issued.key or "").encode()
            expires = issued.expires.timestamp() - EXPIRY_MARGIN_SECONDS if issued.expires else math.inf
        elif dig(user, "auth-provider", "name") == "oidc":
            from kueue.kube.auth.oidc import id_token

            token, expires = await id_token(self._rest_config)
            authorization = _bearer(token)
        elif user.get("auth-provider") or user.get("username"):
            from kueue.kube.auth import providers

            authorization = await providers.authorization(user)
        headers = [("Authorization", authorization)] if authorization else []
        return Identity((*headers, *_impersonation(user)), self._context(*key_pair), expires)

    def _context(self, certificate: bytes, key: bytes) -> ssl.SSLContext:
        """Connections are pooled by context, so it changes only when its inputs do."""
        cluster = self._rest_config.cluster
        inputs = (read_pem(cluster, "certificate-authority"), certificate, key)
        if self._tls is None or self._tls[0] != inputs:
            self._tls = inputs, client_context(*inputs, verify=not cluster.get("insecure-skip-tls-verify"))
        return self._tls[1]


def _bearer(token: object) -> str:
    text = str(token or "").strip()
    if not (text.isascii() and text.isprintable()):
        raise KubeconfigError("the token holds a character that cannot be sent in a header")
    return text and f"Bearer {text}"


def _impersonation(user: Json) -> list[tuple[str, str]]:
    headers = [("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for name, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(name, safe='')}", value) for value in values]
    return [(name, str(value)) for name, value in headers if value]

"""Turns a kubeconfig's cluster and user into headers and a TLS context, and keeps them fresh."""

import asyncio
import base64
import math
import ssl
import time
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote

from kueue.kube.errors import ConfigError
from kueue.kube.kubeconfig import Target, read_file
from kueue.kube.tls import load_key_pair, trust
from kueue.objects import Json

REREAD_SECONDS = 60.0
EXPIRY_MARGIN_SECONDS = 10.0
PLUGIN_TIMEOUT_SECONDS = 300.0  # Long enough for a login in a browser.

_SHORTEST_SECRET = 8  # A shorter one would match ordinary words.


@dataclass(frozen=True, slots=True)
class Identity:
    headers: tuple[tuple[str, str], ...]
    tls: ssl.SSLContext
    expires: float  # On the wall clock, which unlike the monotonic one runs while a laptop sleeps.

    def struck_from(self, reply: bytes) -> bytes:
        """Some proxies quote the request in their error page."""
        secret = dict(self.headers).get("Authorization", "").partition(" ")[2].encode()
        return reply.replace(secret, b"[credential]") if len(secret) >= _SHORTEST_SECRET else reply


class Credentials:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._identity: Identity | None = None
        self._tls: tuple[tuple[bytes, ...], ssl.SSLContext] | None = None
        self._loading = asyncio.Lock()

    async def current(self) -> Identity:
        if self._identity is None or time.time() >= self._identity.expires:
            return await self.renew(self._identity)
        return self._identity

    async def renew(self, stale: Identity | None) -> Identity:
        """Loads the credentials again, once for all the callers who found the same ones stale."""
        async with self._loading:
            if self._identity is None or self._identity is stale:
                self._identity = await self._load_discreetly()
            return self._identity

    async def _load_discreetly(self) -> Identity:
        """A failing plugin's output may hold what it was to issue."""
        try:
            return await self._load()
        except Exception:
            if self._target.foreign and self._target.user.keys() & {"exec", "auth-provider"}:
                raise ConfigError("the credential plugin failed") from None
            raise

    async def _load(self) -> Identity:
        user = self._target.user
        pair = _material(user, "client-certificate"), _material(user, "client-key")
        expires = time.time() + REREAD_SECONDS
        if user.get("exec"):
            issued = await _run_plugin(user["exec"])
            authorization = _bearer(issued.get("token"))
            if issued.get("clientCertificateData"):
                pair = issued["clientCertificateData"].encode(), issued.get("clientKeyData", "").encode()
            expires = _expiry(issued)
        elif user.get("auth-provider"):
            authorization = await _ask_provider(user)
        else:
            authorization = _stored_authorization(user)
        headers = [("Authorization", authorization)] if authorization else []
        return Identity((*headers, *_impersonation(user)), self._context(*pair), expires)

    def _context(self, certificate: bytes, key: bytes) -> ssl.SSLContext:
        """Connections are pooled by context, so it changes only when its inputs do."""
        cluster = self._target.cluster
        inputs = (_material(cluster, "certificate-authority"), certificate, key)
        if self._tls is None or self._tls[0] != inputs:
            self._tls = inputs, _client_context(*inputs, verify=not cluster.get("insecure-skip-tls-verify"))
        return self._tls[1]


def _client_context(authority: bytes, certificate: bytes, key: bytes, *, verify: bool) -> ssl.SSLContext:
    # Not create_default_context(): from Python 3.13 it refuses the certificates of older clusters.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if not verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif authority:
            trust(context, authority)
        else:
            context.load_default_certs()
    except (ssl.SSLError, ValueError) as error:
        raise ConfigError("the certificate-authority holds no PEM certificate") from error
    if certificate or key:
        try:
            load_key_pair(context, certificate, key)
        except ssl.SSLError as error:
            raise ConfigError("the client-certificate and client-key are not a matching PEM pair") from error
    return context


def _material(entry: Json, field: str) -> bytes:
    if data := entry.get(f"{field}-data"):
        try:
            return base64.b64decode(data)
        except (ValueError, TypeError) as error:
            raise ConfigError(f"{field}-data is not base64") from error
    return read_file(entry[field]) if entry.get(field) else b""


def _bearer(token: object) -> str:
    text = str(token or "").strip()
    if not (text.isascii() and text.isprintable()):
        raise ConfigError("the token holds a character that cannot be sent in a header")
    return text and f"Bearer {text}"


def _stored_authorization(user: Json) -> str:
    if user.get("tokenFile"):
        return _bearer(read_file(user["tokenFile"]).decode("utf-8-sig", errors="replace"))
    if user.get("username") and not user.get("token"):
        return "Basic " + base64.b64encode(f"{user['username']}:{user.get('password', '')}".encode()).decode()
    return _bearer(user.get("token"))


def _impersonation(user: Json) -> list[tuple[str, str]]:
    headers = [("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for name, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(name, safe='')}", value) for value in values]
    return [(name, str(value)) for name, value in headers if value]


def _expiry(issued: Json) -> float:
    if not (timestamp := issued.get("expirationTimestamp")):
        return math.inf
    try:
        return datetime.fromisoformat(timestamp).timestamp() - EXPIRY_MARGIN_SECONDS
    except ValueError as error:
        raise ConfigError(f"the credential plugin gave a bad expirationTimestamp: {timestamp!r}") from error


async def _run_plugin(plugin: Json) -> Json:
    from kubernetes_asyncio.config.config_exception import ConfigException
    from kubernetes_asyncio.config.exec_provider import ExecProvider
    from kubernetes_asyncio.config.kube_config import ConfigNode

    try:
        async with asyncio.timeout(PLUGIN_TIMEOUT_SECONDS):
            return dict(await ExecProvider(ConfigNode("exec", plugin)).run())
    except (ConfigException, OSError, TypeError, ValueError) as error:
        hint = plugin.get("installHint", "") if isinstance(error, FileNotFoundError) else ""
        cause = str(error) or "it gave no answer"
        raise ConfigError(f"the credential plugin {plugin.get('command')} failed: {cause} {hint}".strip()) from error


async def _ask_provider(user: Json) -> str:
    """The older `auth-provider` entries. The loader keeps refreshed tokens in `user`."""
    from aiohttp import ClientError
    from kubernetes_asyncio.client import Configuration
    from kubernetes_asyncio.config.config_exception import ConfigException
    from kubernetes_asyncio.config.kube_config import KubeConfigLoader

    name = user["auth-provider"].get("name")
    if name not in ("oidc", "gcp"):
        raise ConfigError(f"the auth-provider {name!r} is not supported: use an exec plugin")
    config = {
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {"server": ""}}],
        "users": [{"name": "only", "user": user}],
    }
    loader = KubeConfigLoader(config, active_context="only")
    try:
        await loader.load_and_set(Configuration())
    except (ConfigException, ClientError, OSError, ValueError) as error:
        raise ConfigError(f"the auth-provider {name} failed: {error}") from error
    return loader.token

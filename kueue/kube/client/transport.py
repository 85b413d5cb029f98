"""This module sends HTTP requests to the API server. It handles connections, credentials, flow control and retries.

It also classifies each failure, as errors.py describes, so that callers know whether a write may have been committed.
"""

import asyncio
import contextlib
import math
import os
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import urlencode

import aiohttp
from yarl import URL

from kueue.kube.auth.credentials import Credentials, Identity
from kueue.kube.client.errors import KubeconfigError, KubeError, Undecided, Unreachable, from_reply
from kueue.kube.client.proxy import new_session, proxy_for
from kueue.kube.client.rate import TokenBucket
from kueue.kube.client.replies import read_reply
from kueue.objects import Json

MAX_RETRIES = 10
MAX_RETRY_AFTER_SECONDS = 60
MAX_IN_FLIGHT = 64
CONNECT_SECONDS = 10.0
# aiohttp prints the TLS context's address in memory, and a proxy's password.
_UNPRINTED = re.compile(r" ssl:<[^>]*>|(?<=://)[^/\s]*@")
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')

WriteGuard = Callable[[], float]
"""A write guard raises to hold a write back, or returns the seconds that the server may spend on it."""


@dataclass(slots=True)
class ApiRequest:
    method: str
    path: str  # This is already percent-encoded.
    query: Mapping[str, str]
    timeout: float | None
    verb: str
    resource: str = ""
    body: bytes | None = None
    content_type: str = "application/json"
    accept: str = "application/json"


@dataclass(slots=True)
class ClientHooks:
    """A client and its siblings report their requests here. A code of 0 means that no reply came."""

    # This counts requests by verb, resource and code.
    requests: Counter[tuple[str, str, int]] = field(default_factory=Counter)
    # This is called with the verb, the resource, the code and the seconds taken.
    on_request: Callable[[str, str, int, float], None] | None = None
    on_warning: Callable[[str], None] | None = None


class Transport:
    def __init__(
        self, cluster: Json, credentials: Credentials, user_agent: str, hooks: ClientHooks, bucket: TokenBucket | None
    ) -> None:
        self.write_guard: WriteGuard | None = None
        self.most_reply_bytes: int | None = None
        self.writes_under_way = 0
        self.hooks = hooks
        self.user_agent = user_agent
        url = _server_url(str(cluster["server"]))
        self.server = str(url).rstrip("/")
        self._cluster = cluster
        # A certificate names a host without its trailing dot. Through an HTTP proxy, aiohttp would keep the dot.
        name = (cluster.get("tls-server-name") or url.raw_host or "").rstrip(".")
        self._server_name = name if url.scheme == "https" else None
        self._credentials = credentials
        self._bucket = bucket
        # Requests wait here and not in the connection pool, so that a write is sent right after the guard allows it.
        self._in_flight = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._session = new_session(
            cluster.get("proxy-url") or proxy_for(url, os.environ),
            {"limit": 0, "keepalive_timeout": 45},
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept-Encoding",),
        )

    def sibling(self) -> "Transport":
        return Transport(self._cluster, self._credentials, self.user_agent, self.hooks, None)

    async def close(self) -> None:
        await self._session.close()

    async def fetch(self, request: ApiRequest) -> bytes:
        if self._bucket:
            await self._bucket.take()
        self.writes_under_way += request.method != "GET"
        try:
            async with self._in_flight, self.open(request) as response:
                return await read_reply(response, self.most_reply_bytes)
        finally:
            self.writes_under_way -= request.method != "GET"

    @contextlib.asynccontextmanager
    async def open(self, request: ApiRequest) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yield a successful response, whose body is still to be read."""
        try:
            async with await self._succeed(request) as response:
                yield response
        except (aiohttp.ClientError, OSError) as error:
            cause = "timed out" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
            raise Unreachable(f"cannot reach {self.server}: {_UNPRINTED.sub('', cause)}") from error

    async def _succeed(self, request: ApiRequest) -> aiohttp.ClientResponse:
        retries, renewed = 0, False
        undecided: Undecided | None = None
        try:
            while True:
                identity = await self._credentials.current()
                response = await self._send(request, identity)
                if response.status < 300:
                    return response
                async with response:
                    body = await read_reply(response, self.most_reply_bytes)
                error = from_reply(response.status, identity.redact(body))
                if isinstance(error, Undecided) and request.method != "GET":
                    undecided = error
                if response.status == 401 and not renewed:
                    renewed = True
                    await self._credentials.renew(identity)
                elif (delay := _retry_after(response)) is not None and retries < MAX_RETRIES:
                    retries += 1
                    await asyncio.sleep(delay)
                else:
                    raise error
        except KubeError:
            # The refusal of a second try says nothing of the first, and may even be caused by its success.
            if undecided:
                raise undecided from None
            raise

    async def _send(self, request: ApiRequest, identity: Identity) -> aiohttp.ClientResponse:
        query, timeout = [_parameter(*each) for each in request.query.items()], request.timeout
        if self.write_guard and request.method != "GET":
            allowed = min(self.write_guard(), timeout or math.inf)
            query, timeout = [*query, f"timeout={int(allowed * 1000)}ms"], allowed + 1
        headers = [("User-Agent", self.user_agent), ("Accept", request.accept), *identity.headers]
        if request.body is not None:
            headers.append(("Content-Type", request.content_type))
        target = f"{request.path}{'&' if '?' in request.path else '?'}{'&'.join(query)}" if query else request.path
        code, started = 0, time.monotonic()
        try:
            response = await self._session.request(
                request.method,
                URL(self.server + target, encoded=True),
                data=request.body,
                headers=headers,
                ssl=identity.tls,
                server_hostname=self._server_name,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=CONNECT_SECONDS),
                middlewares=(_never_resend,) if request.method in ("PUT", "DELETE") else None,
            )
            code = response.status
        finally:
            self.hooks.requests[request.verb, request.resource, code] += 1
            if self.hooks.on_request:
                self.hooks.on_request(request.verb, request.resource, code, time.monotonic() - started)
        if self.hooks.on_warning:
            for text in _WARNING.findall(",".join(response.headers.getall("Warning", ()))):
                self.hooks.on_warning(re.sub(r"\\(.)", r"\1", text))
        return response


@lru_cache(maxsize=64)
def _parameter(name: str, value: str) -> str:
    return urlencode({name: value})


async def _never_resend(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """aiohttp resends PUT and DELETE after these two errors, and our own success would then read as a 409 or 404."""
    try:
        return await send(request)
    except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError) as error:
        raise aiohttp.ClientConnectionError(str(error)) from error


def _retry_after(response: aiohttp.ClientResponse) -> float | None:
    seconds = response.headers.get("Retry-After", "")
    if (response.status == 429 or response.status >= 500) and seconds.isdecimal():
        return min(int(seconds), MAX_RETRY_AFTER_SECONDS)
    return 1.0 if response.status == 429 else None


def _server_url(server: str) -> URL:
    try:
        url = URL(server if "://" in server else f"https://{server}")
    except ValueError as error:
        raise KubeconfigError(f"the server {server!r} is not a URL: {error}") from error
    if url.scheme not in ("http", "https") or not url.host:
        raise KubeconfigError(f"the server {server!r} is not an http or https URL")
    return url

"""This module chooses a proxy by kubectl's rules, and makes HTTP sessions that go through it."""

import contextlib
import ipaddress
import socket
from collections.abc import Mapping
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from yarl import URL

from kueue.kube.client.errors import KubeconfigError

SOCKS_SCHEMES = ("socks5", "socks5h")
SCHEMES = ("http", "https", *SOCKS_SCHEMES)

_SOCKS_PORT = 1080
# A dead peer is noticed within 30 s, whether the connection is idle or has data unacknowledged.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 30_000}


def proxy_for(server: URL, environment: Mapping[str, str]) -> str | None:
    """Return the environment's proxy for a server. As in Go, loopback is never proxied, and upper case wins."""

    def variable(name: str) -> str:
        return environment.get(name.upper()) or environment.get(name, "")

    exempt = ("127.0.0.0/8", "::1", *variable("no_proxy").lower().split(","))
    if server.host == "localhost" or any(_exempts(entry.strip(), server) for entry in exempt if entry.strip()):
        return None
    proxy = variable(f"{server.scheme}_proxy")
    return (proxy if "://" in proxy else f"http://{proxy}") if proxy else None


def _exempts(entry: str, server: URL) -> bool:
    """An entry of NO_PROXY is `*`, an address range, or a domain or an address with an optional port."""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(server.host or "") in ipaddress.ip_network(entry, strict=False)
    host, name = server.host or "", entry.removesuffix(f":{server.port}").strip("[]")
    if name.startswith((".", "*.")):  # These match only the names below the domain.
        return host.endswith(name.removeprefix("*"))
    return entry == "*" or host == name or host.endswith(f".{name}")


def new_session(proxy: str | None, connector_options: Mapping[str, Any], **options: Any) -> aiohttp.ClientSession:
    """Make a session that sends every request through `proxy`, or directly if that is None."""
    url = _proxy_url(proxy) if proxy else None
    if url and url.scheme in SOCKS_SCHEMES:
        return aiohttp.ClientSession(connector=_SocksConnector(url, **connector_options), **options)
    connector = aiohttp.TCPConnector(socket_factory=_new_socket, **connector_options)
    return aiohttp.ClientSession(connector=connector, proxy=url, **options)


def _proxy_url(proxy: str) -> URL:
    with contextlib.suppress(ValueError):
        if (url := URL(proxy)).scheme in SCHEMES and url.host:
            return url
    raise KubeconfigError("the proxy must be an http, https or socks5 URL")  # It is not quoted: it may hold a password.


class _SocksConnector(aiohttp.TCPConnector):
    """aiohttp has no SOCKS support, and the connector of aiohttp-socks ignores a request's TLS server name."""

    def __init__(self, proxy: URL, **options: Any) -> None:
        super().__init__(**options)
        self._socks = proxy

    async def _create_connection(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> ResponseHandler:
        from python_socks import ProxyError, ProxyType
        from python_socks.async_.asyncio import Proxy

        url, tls = self._socks, self._get_ssl_context(req)
        # The proxy resolves the server's name, as with kubectl. Often only the proxy can.
        proxy = Proxy(ProxyType.SOCKS5, url.host or "", url.port or _SOCKS_PORT, url.user, url.password, rdns=True)
        try:
            connection = await proxy.connect(req.host, req.port or 0, timeout.sock_connect)
        except ProxyError as error:
            raise aiohttp.ClientConnectionError(f"the SOCKS proxy refused: {error}") from error
        _keep_alive(connection)
        name = (req.server_hostname or req.host).rstrip(".") if tls else None
        _, protocol = await self._loop.create_connection(self._factory, sock=connection, ssl=tls, server_hostname=name)
        return protocol


def _new_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    family, kind, protocol, _, _ = address
    connection = socket.socket(family, kind, protocol)
    _keep_alive(connection)
    return connection


def _keep_alive(connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEP_ALIVE.items():
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

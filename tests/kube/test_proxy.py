"""These tests check that proxies are chosen and used as kubectl does.

Every server and proxy here is the test's own, on loopback.
"""

import asyncio
import contextlib
import ssl

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from kueue.kube.auth.rest_config import RestConfig
from kueue.kube.certs.bundle import load_key_pair
from kueue.kube.client.errors import KubeconfigError, Unreachable
from kueue.kube.client.proxy import proxy_for
from kueue.kube.client.rest import Client
from tests.support.live.tls import loopback_bundle


@pytest.mark.parametrize(
    ("host", "no_proxy", "proxied"),
    [
        ("api.test", "", True),
        ("api.test.", "", True),
        ("api.test.", "a.test,,", True),
        ("api.test.", "api.test", True),
        ("api.test.", "api.test.", False),
        ("127.0.0.1", "", False),
        ("localhost", "", False),
        ("10.96.0.1", "a.test, 10.96.0.0/12", False),
        ("10.0.0.1", "10.96.0.0/12", True),
        ("[fd00::1]", "[fd00::1]:443", False),
        ("api.corp.test", ".corp.test", False),
        ("api.corp.test", "*.CORP.test", False),
        ("corp.test", ".corp.test", True),
        ("api.notcorp.test", "corp.test", True),
        ("api.corp.test", "corp.test:443", False),
        ("api.test", "api.test:6443", True),
        ("api.test", "*", False),
    ],
)
def test_no_proxy_is_read_as_go_reads_it(host, no_proxy, proxied):
    environment = {"HTTPS_PROXY": "proxy.test:3128", "https_proxy": "ignored.test", "no_proxy": no_proxy}
    assert proxy_for(URL(f"https://{host}"), environment) == ("http://proxy.test:3128" if proxied else None)


async def socks_handshake(reader, writer):
    """Follow RFC 1928 and RFC 1929, and return the host that was asked for, or None after a wrong password."""

    async def counted():
        return await reader.readexactly((await reader.readexactly(1))[0])

    await reader.readexactly(1)
    await counted()
    writer.write(b"\x05\x02")
    await reader.readexactly(1)
    if (await counted(), await counted()) != (b"ann", b"p@ss"):
        writer.write(b"\x01\x01")
        return None
    writer.write(b"\x01\x00")
    assert await reader.readexactly(4) == b"\x05\x01\x00\x03"
    host = await counted()
    await reader.readexactly(2)
    writer.write(b"\x05\x00\x00\x01" + bytes(6))
    return host.decode()


async def connect_handshake(reader, writer):
    request = await reader.readuntil(b"\r\n\r\n")
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    return request.split()[1].decode().rpartition(":")[0]


async def copy(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(2**16):
            writer.write(data)


@pytest.fixture
async def through_proxy(tmp_path):
    """Ask a TLS server whose certificate names `localhost`. The proxy leads there, whatever host it is asked for."""
    bundle, tls = loopback_bundle(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    load_key_pair(tls, bundle.certificate, bundle.key)

    async def version(_):
        return web.json_response({"major": "1"})

    application = web.Application()
    application.router.add_get("/version", version)
    server = TestServer(application)
    await server.start_server(ssl=tls)

    async def ask(proxy_url, host, **more):
        asked = []

        async def tunnel(reader, writer):
            with contextlib.closing(writer):
                handshake = socks_handshake if proxy_url.startswith("socks") else connect_handshake
                if name := await handshake(reader, writer):
                    asked.append(name)
                    from_server, to_server = await asyncio.open_connection("127.0.0.1", server.port)
                    await asyncio.gather(copy(reader, to_server), copy(from_server, writer))

        async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as proxy:
            cluster = {
                "server": f"https://{host}:{server.port}",
                "certificate-authority": tmp_path / "ca.crt",
                "proxy-url": f"{proxy_url}127.0.0.1:{proxy.sockets[0].getsockname()[1]}",
            }
            async with await Client.to(RestConfig(cluster | more, {}, "default"), "test", request_timeout=20) as client:
                return (await client.request("GET", "/version"))["major"], asked

    yield ask
    await server.close()


@pytest.mark.parametrize("proxy_url", ["socks5://ann:p%40ss@", "socks5h://ann:p%40ss@", "http://"])
async def test_the_proxy_resolves_the_host_and_the_certificate_is_checked(through_proxy, proxy_url):
    assert await through_proxy(proxy_url, "localhost.") == ("1", ["localhost."])
    renamed = await through_proxy(proxy_url, "api.localhost", **{"tls-server-name": "localhost"})
    assert renamed == ("1", ["api.localhost"])
    with pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
        await through_proxy(proxy_url, "api.localhost")


@pytest.mark.parametrize(
    ("scheme", "error", "cause"),
    [
        ("socks5", Unreachable, "the SOCKS proxy refused"),
        ("ftp", KubeconfigError, "must be an http, https or socks5 URL"),
    ],
)
async def test_a_proxy_that_cannot_be_used_is_named_without_its_password(through_proxy, scheme, error, cause):
    with pytest.raises(error, match=cause) as caught:
        await through_proxy(f"{scheme}://ann:s3cret@", "localhost")
    assert "s3cret" not in str(caught.value)

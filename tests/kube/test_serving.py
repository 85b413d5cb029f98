"""These tests check the HTTPS server's limits, and the replacement of its certificate and client CA while it runs."""

import asyncio
import io
import ssl

import aiohttp
import pytest
import uvloop
from aiohttp import web

from kueue.kube.serving.server import MAX_BODY_BYTES, Server, new_application
from kueue.kube.serving.tls_options import TlsOptions
from tests.support.live.tls import loopback_bundle, trusting


def server(options):
    async def describe(request):
        size = len(await request.read())
        return web.json_response({"size": size, "cipher": request.get_extra_info("cipher")[0]})

    application = new_application()
    application.router.add_post("/", describe)
    return Server(application, "127.0.0.1", 0, options)


async def post(server, tls, size=0):
    async with aiohttp.request(
        "POST", f"https://127.0.0.1:{server.port}", data=io.BytesIO(bytes(size)), ssl=tls
    ) as reply:
        return await reply.json() if reply.ok else reply.status


@pytest.mark.parametrize("new_loop", [asyncio.new_event_loop, uvloop.new_event_loop], ids=["asyncio", "uvloop"])
async def test_a_certificate_is_replaced_live_and_a_bad_pair_changes_nothing(tmp_path, new_loop):
    first, second = loopback_bundle(tmp_path / "first"), loopback_bundle(tmp_path / "second")

    async def scenario():
        async with server(TlsOptions()) as serving:
            with pytest.raises(aiohttp.ClientConnectionError):
                await post(serving, trusting(first))
            serving.set_certificate(first)
            with pytest.raises(ssl.SSLError):
                serving.set_certificate(type(first)(b"", second.certificate, first.key))
            assert (await post(serving, trusting(first)))["size"] == 0
            serving.set_certificate(second)
            assert (await post(serving, trusting(second)))["size"] == 0

    def run():
        with asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(scenario())

    await asyncio.to_thread(run)


async def test_a_large_review_is_read_and_one_past_the_limit_refused(tmp_path):
    bundle = loopback_bundle(tmp_path)
    async with server(TlsOptions()) as serving:
        serving.set_certificate(bundle)
        assert (await post(serving, trusting(bundle), 7 * 2**20))["size"] == 7 * 2**20
        assert await post(serving, trusting(bundle), MAX_BODY_BYTES + 1) == 413


async def test_the_version_ciphers_and_curve_are_enforced(tmp_path):
    bundle, cipher = loopback_bundle(tmp_path), "ECDHE-ECDSA-CHACHA20-POLY1305"
    old, other_curve = trusting(bundle), trusting(bundle)
    old.maximum_version = ssl.TLSVersion.TLSv1_2
    other_curve.set_ecdh_curve("secp384r1")
    for options, refused in [(TlsOptions("VersionTLS13"), old), (TlsOptions(curve="prime256v1"), other_curve)]:
        async with server(options) as serving:
            serving.set_certificate(bundle)
            assert (await post(serving, trusting(bundle)))["size"] == 0
            with pytest.raises(aiohttp.ClientConnectionError):
                await post(serving, refused)
    async with server(TlsOptions(ciphers=cipher)) as serving:
        serving.set_certificate(bundle)
        assert (await post(serving, old))["cipher"] == cipher


async def test_replacing_the_client_ca_shuts_out_its_clients_even_on_open_connections(tmp_path):
    bundle, old, new = (loopback_bundle(tmp_path / name) for name in ("serving", "old", "new"))
    tls = trusting(bundle, (tmp_path / "old/server.crt", tmp_path / "old/server.key"))
    async with server(TlsOptions()) as serving, aiohttp.ClientSession() as session:
        serving.set_certificate(bundle)
        serving.set_client_ca(old.ca)
        async with session.post(f"https://127.0.0.1:{serving.port}", ssl=tls) as reply:
            assert (await reply.json())["size"] == 0
        serving.set_client_ca(new.ca)
        with pytest.raises(aiohttp.ClientConnectionError):
            await session.post(f"https://127.0.0.1:{serving.port}", ssl=tls)

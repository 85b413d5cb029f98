"""This test checks that the manager's event loop can cancel a TLS connection cleanly."""

import asyncio
import contextlib
import socket
import ssl

import pytest

from kueue.kube.certs.bundle import load_key_pair
from kueue.kube.runtime.event_loop import EventLoop
from tests.support.live.tls import loopback_bundle, trusting


@pytest.mark.parametrize("iterations", range(1, 6))
async def test_a_tls_connection_that_is_cancelled_at_any_point_is_closed_without_an_error(tmp_path, iterations):
    bundle, errors = loopback_bundle(tmp_path), []
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    load_key_pair(serving, bundle.certificate, bundle.key)

    async def scenario():
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(lambda _, context: errors.append(context["message"]))
        near, far = socket.socketpair()
        far.setblocking(False)
        with serving.wrap_socket(far, server_side=True, do_handshake_on_connect=False) as server:

            async def answer_at_once(times):
                """The server is driven from here, so that its answer is there before the loop next polls."""
                for _ in range(times):
                    await asyncio.sleep(0)
                    with contextlib.suppress(OSError):
                        server.do_handshake()

            options = {"sock": near, "ssl": trusting(bundle), "server_hostname": "127.0.0.1"}
            connecting = asyncio.create_task(loop.create_connection(asyncio.Protocol, **options))
            await answer_at_once(iterations)
            if not connecting.cancel():
                connecting.result()[0].abort()
            await answer_at_once(20)
        assert near.fileno() == -1

    def run():
        with asyncio.Runner(loop_factory=EventLoop) as runner:
            runner.run(scenario())

    await asyncio.to_thread(run)
    assert errors == []

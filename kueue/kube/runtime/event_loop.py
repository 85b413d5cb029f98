"""This module has the manager's event loop: uvloop's with a safe way to cancel an outgoing TLS connection.

If `create_connection` is cancelled just after the ClientHello is sent, uvloop closes the socket without telling its
TLS layer. A quick server has answered by then, so the TLS layer writes to the closed socket, and uvloop logs "Fatal
error on SSL protocol". The manager cancels requests whenever one times out, a watch is replaced or it stops.
"""

import asyncio
from typing import Any

import uvloop

Connection = tuple[Any, Any]  # This is a transport and its protocol. uvloop's stubs give the transport the wrong type.


class EventLoop(uvloop.Loop):
    async def create_connection(self, *args: Any, **kwargs: Any) -> Connection:
        """A cancelled caller returns at once. Its handshake runs to its end or its timeout, and is then closed."""
        connecting: asyncio.Task[Connection] = self.create_task(super().create_connection(*args, **kwargs))
        try:
            return await asyncio.shield(connecting)
        except asyncio.CancelledError:
            connecting.add_done_callback(_close)
            raise


def _close(connecting: asyncio.Task[Connection]) -> None:
    if not connecting.cancelled() and connecting.exception() is None:
        transport, _ = connecting.result()
        transport.abort()

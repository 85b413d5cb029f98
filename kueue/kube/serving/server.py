"""This module has an HTTP server whose certificate and client CA can be replaced while it runs."""

import ssl
from typing import Any, Self

from aiohttp import web

from kueue.kube.certs.bundle import Bundle, load_key_pair, trust
from kueue.kube.serving.tls_options import TlsOptions

# A review holds two objects of up to 3 MiB each, and a conversion may hold a page of them.
MAX_BODY_BYTES = 32 * 2**20
SHUTDOWN_SECONDS = 5.0


def new_application(client_max_size: int = MAX_BODY_BYTES) -> web.Application:
    return web.Application(client_max_size=client_max_size)


class _ReloadableContext(ssl.SSLContext):
    """This gives each new connection the latest TLS context.

    A context cannot be changed in place, because it cannot forget a CA, and a failed load leaves it unusable.
    """

    latest: ssl.SSLContext

    def wrap_bio(self, *args: Any, **kwargs: Any) -> ssl.SSLObject:
        return self.latest.wrap_bio(*args, **kwargs)


class Server:
    """This listens inside `async with`. With `tls=None` it speaks plain HTTP. An empty host means every address."""

    def __init__(self, application: web.Application, host: str, port: int, tls: TlsOptions | None) -> None:
        self.port = port  # Once the server listens, this is the real port even if 0 was asked for.
        self._host = host or None
        self._options = tls
        self._bundle: Bundle | None = None
        self._client_ca = b""
        self._tls = _ReloadableContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.latest = self._context(None, b"")
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS)

    @property
    def has_certificate(self) -> bool:
        return self._bundle is not None

    def set_certificate(self, bundle: Bundle) -> None:
        """Serve this certificate on new connections. A bad one raises ssl.SSLError, and changes nothing."""
        self._tls.latest = self._context(bundle, self._client_ca)
        self._bundle = bundle

    def set_client_ca(self, ca: bytes) -> None:
        """Ask clients for a certificate, and refuse one that this CA did not sign. A client may still show none."""
        if ca == self._client_ca:
            return
        self._tls.latest = self._context(self._bundle, ca)
        self._client_ca = ca
        # Open connections were verified against the old CA.
        for connection in self._runner.server.connections if self._runner.server else ():
            connection.force_close()

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        try:
            context = self._tls if self._options else None
            await web.TCPSite(self._runner, self._host, self.port, ssl_context=context, backlog=1024).start()
        except BaseException:
            await self._runner.cleanup()
            raise
        self.port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    def _context(self, bundle: Bundle | None, client_ca: bytes) -> ssl.SSLContext:
        context = (self._options or TlsOptions()).new_context()
        if bundle:
            load_key_pair(context, bundle.certificate, bundle.key)
        if client_ca:
            trust(context, client_ca)
            context.verify_mode = ssl.CERT_OPTIONAL
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

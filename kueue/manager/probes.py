"""This module serves the liveness and readiness probes."""

from collections.abc import Callable

from aiohttp import web

from kueue.api.config.sections.serving import HealthProbes
from kueue.kube.serving.server import Server, new_application


def probe_servers(health: HealthProbes, problem: Callable[[], str | None]) -> list[Server]:
    """Readiness never waits for informers or the lease, because a list may need this replica's conversion webhook."""

    async def live(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    async def ready(_: web.Request) -> web.Response:
        why_not = problem()
        return web.Response(text=why_not or "ok", status=503 if why_not else 200)

    if (address := health.health_probe_bind_address) is None:
        return []
    app = new_application()
    app.router.add_get(health.liveness_endpoint_name, live)
    app.router.add_get(health.readiness_endpoint_name, ready)
    return [Server(app, address.host, address.port, None)]

"""This module serves `GET /metrics` to the callers whom the API server authenticates and authorizes."""

import logging
from collections.abc import AsyncIterator, Callable, Iterator

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from kueue.kube.client.errors import KubeError
from kueue.kube.client.rate import TimeSlice
from kueue.kube.client.rest import Client
from kueue.kube.serving.access import Reviewer
from kueue.kube.serving.server import new_application

PATH = "/metrics"

log = logging.getLogger(__name__)


def metrics_application(client: Client, render: Callable[[], Iterator[str]]) -> web.Application:
    reviewer = Reviewer(client, allow_seconds=300, deny_seconds=30)

    async def scrape(request: web.Request) -> web.StreamResponse:
        await _check_caller(reviewer, request)
        response = web.Response(body=in_chunks(render()), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
        response.enable_compression()
        return response

    application = new_application()
    application.router.add_get(PATH, scrape, allow_head=False)
    return application


async def in_chunks(pieces: Iterator[str]) -> AsyncIterator[bytes]:
    """Join what can be rendered in a few milliseconds, and give the event loop a turn between chunks."""
    time_slice, batch = TimeSlice(), []
    for piece in pieces:
        batch.append(piece)
        if time_slice.spent():
            if text := "".join(batch):
                yield text.encode()
            batch.clear()
            await time_slice.rest()
    yield "".join(batch).encode()


async def _check_caller(reviewer: Reviewer, request: web.Request) -> None:
    try:
        user = await reviewer.bearer(request)
        allowed = user is not None and await reviewer.may_request(user, "get", PATH)
    except KubeError as error:
        log.warning("Cannot review a scrape", extra={"error": str(error)})
        raise web.HTTPServiceUnavailable(text="The API server did not say whether the scrape is allowed\n") from error
    if user is None:
        raise web.HTTPUnauthorized(text="Unauthorized: send a bearer token\n", headers={"WWW-Authenticate": "Bearer"})
    if not allowed:
        raise web.HTTPForbidden(text=f"Forbidden: {user.name} may not get {PATH}; bind the metrics-reader role to it\n")

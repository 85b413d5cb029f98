"""This module repeats a request that the manager refused because it has too many costly ones under way."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from kueue.client.cluster.session import Session
from kueue.kube.client.errors import ApiError
from kueue.objects import Json

BUSY_SECONDS = 60.0
LONGEST_BUSY_PAUSE = 2.0


async def retry_while_busy(session: Session, send: Callable[[], Awaitable[Json]]) -> Json:
    """Outlast a crowd. The transport retries a 429 only for some seconds, and in step with everyone else it refused."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            return await send()
        except ApiError as error:
            is_busy = error.code == HTTPStatus.TOO_MANY_REQUESTS
            if not (is_busy and session.retries_while_busy and time.monotonic() < deadline):
                raise
        session.warn("the manager is busy with other requests, so this one is repeated for up to a minute")
        await asyncio.sleep(random.uniform(0, LONGEST_BUSY_PAUSE))

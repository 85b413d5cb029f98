"""This module repeats a request that the manager refused because it has too many costly ones under way."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from kueue.kube.client.errors import ApiError
from kueue.objects import Json

BUSY_SECONDS = 60.0
LONGEST_BUSY_PAUSE = 2.0


async def retry_while_busy(send: Callable[[], Awaitable[Json]]) -> Json:
    """Outlast a crowd. The transport retries a 429 only for some seconds, and in step with everyone else it refused."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            return await send()
        except ApiError as error:
            if error.code != HTTPStatus.TOO_MANY_REQUESTS or time.monotonic() > deadline:
                raise
        await asyncio.sleep(random.uniform(0, LONGEST_BUSY_PAUSE))

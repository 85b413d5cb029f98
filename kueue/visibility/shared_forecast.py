"""One forecast that all who ask share, since that of a long queue takes seconds."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import orjson

from kueue.objects import Json
from kueue.objects.times import format_time
from kueue.visibility.refusal import RefusalError

REUSE = 10  # A forecast is fresh for this many times as long as it took, so it takes a tenth of a core at most.
RETRY = 10.0  # A failure is kept for this many seconds.
OLDEST = 300.0  # While the next is being made, one of this age still serves those who do not wait.

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Forecasts:
    made_at: float
    cost: float
    items: dict[str, bytes]  # By LocalQueue, and encoded already, so that the event loop only passes them on.

    def of(self, local_queue: str, name: str) -> Json:
        """One Workload's entry, with `madeAt`. It is cut out, since decoding all would hold up the event loop."""
        items = self.items.get(local_queue, b"")
        start = items.find(b'{"name":' + orjson.dumps(name))
        entry = orjson.loads(items[start : items.index(b"}", start) + 1]) if start >= 0 else {"unknown": "TooNew"}
        return {**entry, "name": name, "madeAt": format_time(self.made_at)}


class SharedForecast:
    def __init__(self, make: Callable[[], Awaitable[Forecasts]]) -> None:
        self._make = make
        self._making: asyncio.Task[None] | None = None
        self._latest: Forecasts | RefusalError = Forecasts(0, 0, {})
        self._expires = 0.0

    async def fresh(self) -> Forecasts:
        if making := self._renew_if_due():
            await asyncio.shield(making)
        return self._unless_refused()

    def at_hand(self) -> Forecasts | None:
        """None if there is no recent one. Then one is being made."""
        if self._renew_if_due() and isinstance(self._latest, RefusalError):
            return None
        latest = self._unless_refused()
        return latest if time.time() - latest.made_at <= OLDEST else None

    def _unless_refused(self) -> Forecasts:
        if isinstance(self._latest, RefusalError):
            raise self._latest.with_traceback(None)
        return self._latest

    def _renew_if_due(self) -> asyncio.Task[None] | None:
        if self._making is None and time.monotonic() >= self._expires:
            self._making = asyncio.create_task(self._renew(), name="forecast")
        return self._making

    async def _renew(self) -> None:
        try:
            self._latest = await self._make()
        except RefusalError as refusal:
            self._latest = refusal
        except Exception:
            log.exception("A forecast failed")
            self._latest = RefusalError(500, "InternalError", "the forecast failed: the manager's log has the cause")
        kept = RETRY if isinstance(self._latest, RefusalError) else REUSE * self._latest.cost
        self._making, self._expires = None, time.monotonic() + kept

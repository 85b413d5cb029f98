"""This module shares one forecast among all who ask, since forecasting a long queue takes seconds."""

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
OLDEST = 300.0  # While the next forecast is being made, `at_hand` returns one of up to this many seconds' age.

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Forecasts:
    """The result of one forecast of the whole cluster."""

    made_at: float
    cost: float  # The seconds of CPU time that it took.
    # The items of the reply, by LocalQueue key and then Workload name, the soonest first. The forked process has
    # encoded them, so that the event loop only passes them on.
    items: dict[str, dict[str, bytes]]

    def of_local_queue(self, key: str) -> orjson.Fragment:
        return orjson.Fragment(b"[" + b",".join(self.items.get(key, {}).values()) + b"]")

    def of_workload(self, local_queue: str, name: str) -> Json:
        encoded = self.items.get(local_queue, {}).get(name)
        item = orjson.loads(encoded) if encoded else {"unknown": "TooNew"}
        return {**item, "name": name, "madeAt": format_time(self.made_at)}


class SharedForecast:
    def __init__(self, make: Callable[[], Awaitable[Forecasts]]) -> None:
        self._make = make
        self._making: asyncio.Task[None] | None = None
        self._latest: Forecasts | RefusalError = Forecasts(0, 0, {})
        self._expires = 0.0

    async def fresh(self) -> Forecasts:
        """Return a fresh forecast, and wait for a new one if the latest has expired."""
        if making := self._renew_if_due():
            await asyncio.shield(making)
        return self._unless_refused()

    def at_hand(self) -> Forecasts | None:
        """Return a recent forecast without waiting. If there is none, start making one and return None."""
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

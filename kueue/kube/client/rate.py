"""This module has the ways to slow down: a token bucket, exponential backoff, and yielding to the event loop."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

_T = TypeVar("_T")

SLICE_SECONDS = 0.005
# Informers start this far apart, or all their TLS handshakes would block the event loop together.
HANDSHAKE_SECONDS = 0.005


class TokenBucket:
    """This lets `burst` callers through at once and `qps` a second after that, in the order that they came."""

    def __init__(self, qps: float, burst: int) -> None:
        self._interval = 1 / qps
        self._credit = (max(burst, 1) - 1) / qps
        self._next_turn = 0.0

    async def take(self) -> None:
        now = time.monotonic()
        turn = max(self._next_turn, now - self._credit)
        self._next_turn = turn + self._interval
        if turn > now:
            await asyncio.sleep(turn - now)


def backoff(failures: int, first: float, longest: float) -> float:
    """Return the delay after this many failures in a row. It doubles from `first` up to `longest`."""
    return min(first * 2.0 ** min(failures - 1, 40), longest)


class TimeSlice:
    """This keeps a long loop from blocking the event loop: `if time_slice.spent(): await time_slice.rest()`."""

    def __init__(self) -> None:
        self._ends = time.monotonic() + SLICE_SECONDS

    def spent(self) -> bool:
        return time.monotonic() >= self._ends

    async def rest(self) -> None:
        await asyncio.sleep(0)
        self._ends = time.monotonic() + SLICE_SECONDS


async def in_slices(items: Iterable[_T]) -> AsyncIterator[_T]:
    time_slice = TimeSlice()
    for item in items:
        yield item
        if time_slice.spent():
            await time_slice.rest()

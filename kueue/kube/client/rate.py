"""Ways to slow down: a token bucket, backoff, and giving the event loop a turn."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

_T = TypeVar("_T")

SLICE_SECONDS = 0.005
HANDSHAKE_SECONDS = 0.005  # Caches start this far apart, or all their TLS handshakes would be one step of the loop.


class TokenBucket:
    """Lets `burst` callers through at once and `qps` a second after that, in the order they came."""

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
    """The delay after this many failures in a row: it doubles from `first` up to `longest`."""
    return min(first * 2.0 ** min(failures - 1, 40), longest)


class TimeSlice:
    """Keeps a long loop from holding up the event loop: `if time_slice.spent(): await time_slice.rest()`."""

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

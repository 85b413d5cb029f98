"""This module divides writes into an urgent and a lazy lane. Lazy work yields to urgent work, but never starves."""

import asyncio
import contextlib
import math
import time
from collections.abc import Iterator


class Pacer:
    def __init__(self, quiet_seconds: float = 0.05, trickle_per_second: float = 5.0) -> None:
        self._quiet_seconds = quiet_seconds
        self._trickle_interval = 1 / trickle_per_second
        self._busy = 0
        self._last_busy = -math.inf
        self._waiters = asyncio.Lock()  # The lock serves its waiters in order.

    @contextlib.contextmanager
    def urgent(self) -> Iterator[None]:
        """Mark urgent work as under way."""
        self._busy += 1
        try:
            yield
        finally:
            self._busy -= 1
            self._last_busy = time.monotonic()

    async def turn(self) -> None:
        """Wait until lazy work may run: at once if urgent work has paused, and otherwise a few times a second.

        The interval runs from this wait and not from the last turn. Otherwise, on an idle cluster, a Job's first event
        would be sent beside its admission, and delay it.
        """
        async with self._waiters:
            deadline = time.monotonic() + self._trickle_interval
            while (delay := min(self._seconds_until_quiet(), deadline - time.monotonic())) > 0:
                await asyncio.sleep(max(delay, 0.001))

    def _seconds_until_quiet(self) -> float:
        return self._quiet_seconds if self._busy else self._last_busy + self._quiet_seconds - time.monotonic()

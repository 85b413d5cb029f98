"""This module has the work queue, which holds the keys that are waiting to be reconciled.

As in client-go, a key waits only once however often it is added, and is never reconciled twice at the same time.
"""

import asyncio
import contextlib
import heapq
import logging
import math
import time
from collections import Counter, OrderedDict, deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from kueue.kube.client.errors import AlreadyExists, Conflict, KubeError, NotLeader
from kueue.kube.client.rate import TimeSlice, backoff
from kueue.kube.runtime.lanes import Pacer

FIRST_RETRY_SECONDS = 0.005
LONGEST_RETRY_SECONDS = 60.0
LONGEST_CONFLICT_RETRY_SECONDS = 5.0
TIMERS_PER_STEP = 1000

log = logging.getLogger(__name__)


@dataclass(slots=True)
class QueueStats:
    adds: int = 0
    retries: int = 0
    # The outcomes are success, requeue_after, conflict and error.
    outcomes: Counter[str] = field(default_factory=Counter)
    # This is when each running reconcile began, on the monotonic clock.
    started: dict[str, float] = field(default_factory=dict)
    # This is called with the seconds that a key waited, and the seconds that its reconcile took.
    on_done: Callable[[float, float], None] | None = None


class WorkQueue:
    """`reconcile` returns None, or the seconds after which to run again. If it raises, the key backs off.

    A queue with `pace` is lazy: it waits for that Pacer's turn. A queue with `urgent` marks that Pacer busy.
    """

    def __init__(
        self,
        name: str,
        reconcile: Callable[[str], Awaitable[float | None]],
        workers: int = 1,
        pace: Pacer | None = None,
        *,
        urgent: Pacer | None = None,
    ) -> None:
        self.name = name
        self.workers = workers
        self.stats = QueueStats()
        self._reconcile = reconcile
        self._pace = pace
        self._busy = urgent.urgent if urgent else contextlib.nullcontext
        self._ready: OrderedDict[str, float] = OrderedDict()  # Each key has the time when it was added.
        self._again: dict[str, float] = {}  # These keys were added while they were being reconciled.
        self._sweep: deque[str] = deque()
        # This is the last key taken from `_sweep`. No other is taken until it has left `_ready`.
        self._swept: str | None = None
        self._failures: dict[str, int] = {}
        self._has_ready = asyncio.Event()
        self._timers = _KeyTimers(self.add)

    @property
    def depth(self) -> int:
        return len(self._ready) + len(self._again) + len(self._sweep)

    @property
    def idle(self) -> bool:
        """Whether no key is ready or being reconciled. Timers may still be set."""
        return not (self._ready or self._sweep or self.stats.started)

    def add(self, key: str) -> None:
        waiting = self._again if key in self.stats.started else self._ready
        if key not in waiting:
            waiting[key] = time.monotonic()
            self.stats.adds += 1
            self._has_ready.set()

    def sweep(self, keys: Iterable[str]) -> None:
        """Add many keys without delaying those that are added later. They join the back of the queue one at a time."""
        self._sweep.extend(keys)
        self._has_ready.set()

    def add_after(self, key: str, seconds: float) -> None:
        """A key has one timer, and the earliest time wins."""
        if seconds <= 0:
            self.add(key)
        elif seconds < math.inf:
            self._timers.set(key, time.monotonic() + seconds)

    def cancel_timer(self, key: str) -> None:
        self._timers.cancel(key)

    async def run(self) -> None:
        free_workers, time_slice = asyncio.Semaphore(self.workers), TimeSlice()
        async with asyncio.TaskGroup() as tasks:
            while True:
                await free_workers.acquire()
                while not self._has_next():
                    self._has_ready.clear()
                    await self._has_ready.wait()
                if self._pace:
                    # Wait before taking a key, so that further changes to it are still merged into one reconcile.
                    await self._pace.turn()
                key, added = self._ready.popitem(last=False)
                if key == self._swept:
                    self._swept = None
                self.stats.started[key] = time.monotonic()
                tasks.create_task(self._work(key, added, free_workers))
                if time_slice.spent():
                    await time_slice.rest()

    def _has_next(self) -> bool:
        while self._sweep and self._swept not in self._ready:
            self._swept = self._sweep.popleft()
            self.add(self._swept)
        return bool(self._ready)

    async def _work(self, key: str, added: float, free_workers: asyncio.Semaphore) -> None:
        try:
            with self._busy():
                again_after = await self._reconcile(key)
        except Exception as error:
            self._retry(key, error)
        else:
            self._failures.pop(key, None)
            self.stats.outcomes["success" if again_after is None else "requeue_after"] += 1
            if again_after is not None:
                self.add_after(key, again_after)
        finally:
            free_workers.release()
            started = self.stats.started.pop(key)
            if key in self._again:
                self._ready[key] = self._again.pop(key)
                self._has_ready.set()
        if self.stats.on_done:
            self.stats.on_done(started - added, time.monotonic() - started)

    def _retry(self, key: str, error: Exception) -> None:
        failures = self._failures[key] = self._failures.get(key, 0) + 1
        stale = isinstance(error, Conflict | AlreadyExists)
        self.stats.retries += 1
        self.stats.outcomes["conflict" if stale else "error"] += 1
        log.log(
            logging.DEBUG if stale or isinstance(error, NotLeader) else logging.ERROR,
            "Reconcile failed",
            exc_info=None if isinstance(error, KubeError) else error,
            extra={"controller": self.name, "key": key, "error": str(error), "failures": failures},
        )
        longest = LONGEST_CONFLICT_RETRY_SECONDS if stale else LONGEST_RETRY_SECONDS
        self.add_after(key, backoff(failures, FIRST_RETRY_SECONDS, longest))


class _KeyTimers:
    """This keeps a timer for each key, using only one of the event loop's timers."""

    def __init__(self, fire: Callable[[str], None]) -> None:
        self._fire = fire
        self._due: dict[str, float] = {}
        self._heap: list[tuple[float, str]] = []  # An entry that disagrees with _due was replaced or cancelled.
        self._alarm: asyncio.TimerHandle | None = None

    def set(self, key: str, due: float) -> None:
        if self._due.get(key, math.inf) <= due:
            return
        self._due[key] = due
        heapq.heappush(self._heap, (due, key))
        if len(self._heap) > 2 * len(self._due) + TIMERS_PER_STEP:
            self._compact()
        if self._heap[0][0] == due:
            self._arm()

    def cancel(self, key: str) -> None:
        if self._due.pop(key, None) is not None and len(self._heap) > 2 * len(self._due):
            self._compact()

    def _compact(self) -> None:
        self._heap = [(when, each) for each, when in self._due.items()]
        heapq.heapify(self._heap)

    def _arm(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        if self._heap:
            # uvloop's timers count whole milliseconds, and may ring a little early.
            delay = max(self._heap[0][0] - time.monotonic(), 0.001)
            self._alarm = asyncio.get_running_loop().call_later(delay, self._ring)

    def _ring(self) -> None:
        now = time.monotonic()
        for _ in range(TIMERS_PER_STEP):
            if not self._heap or self._heap[0][0] > now:
                break
            due, key = heapq.heappop(self._heap)
            if self._due.get(key) == due:
                del self._due[key]
                self._fire(key)
        self._arm()

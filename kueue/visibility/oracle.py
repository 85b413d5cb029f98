"""Puts questions to a copy of the picture, within bounds on size, time and rate."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

import orjson

from kueue.answers.bounds import Refused
from kueue.answers.explanation import explain
from kueue.answers.forecast import by_local_queue, forecast
from kueue.answers.plan import plan
from kueue.answers.proposal import Proposer
from kueue.answers.run_times import PastRun, RunTimes
from kueue.cluster.picture import Picture
from kueue.jobs.adapter import Adapter
from kueue.objects import Json
from kueue.visibility.refusal import RefusalError
from kueue.visibility.worker import Busy, OutOfMemory, Worker

if TYPE_CHECKING:
    from kueue.api.config import Configuration

MOST_WORKLOADS = 50_000  # For a forecast or a plan, whose copies take memory.
MOST_WAITING = 8
SECONDS = 30.0
RATE_WINDOW = 10.0
MOST_IN_A_WINDOW = 50  # For each user.
FORECAST_REUSE = 10  # A forecast is kept this many times as long as it took, so it takes a tenth of a core at most.
FORECAST_RETRY = 10.0  # After a failure, which is kept for this many seconds.

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Forecasts:
    made_at: float
    cost: float
    items: dict[str, bytes]  # By LocalQueue, and encoded already, so that the event loop only passes them on.


class Oracle:
    def __init__(self, picture: Picture, config: "Configuration", adapters: Sequence[Adapter] = ()) -> None:
        self.past_runs: list[Callable[[], Iterable[PastRun]]] = []  # Besides the finished Workloads.
        self._picture = picture
        self._config = config
        self._adapters = adapters
        # Explanations are quick, and must not wait behind a forecast.
        self._quick, self._slow = Worker(SECONDS, MOST_WAITING), Worker(SECONDS, MOST_WAITING)
        self._asked: deque[tuple[float, str]] = deque()
        self._asked_by: Counter[str] = Counter()
        self._forecasting = asyncio.Lock()
        self._forecasts: Forecasts | RefusalError = Forecasts(0, 0, {})
        self._forecasts_expire = 0.0

    async def explanation(self, user: str, key: str) -> Json:
        def work() -> Json:
            if (workload := self._picture.workload(key)) is None:
                raise Refused("the Workload has just been deleted")
            return explain(self._picture, workload, time.time())

        self._count(user)
        return await _ask(self._quick, work)

    async def forecasts(self) -> Forecasts:
        """All who ask at about one time share one forecast, or one refusal."""
        self._check_size()
        async with self._forecasting:
            if time.monotonic() >= self._forecasts_expire:
                try:
                    self._forecasts = await _ask(self._slow, self._forecast)
                    kept = FORECAST_REUSE * self._forecasts.cost
                except RefusalError as refusal:
                    self._forecasts, kept = refusal, FORECAST_RETRY
                self._forecasts_expire = time.monotonic() + kept
            if isinstance(self._forecasts, RefusalError):
                raise self._forecasts.with_traceback(None)
            return self._forecasts

    async def plan(self, user: str, body: bytes, only: str) -> Json:
        def work() -> Json:
            now = time.time()
            proposer = Proposer(self._picture, self._config, self._adapters, now)
            return plan(self._picture, proposer, _objects(body), self._run_times(), now, only)

        self._check_size()
        self._count(user)
        return await _ask(self._slow, work)

    def _forecast(self) -> Forecasts:
        now, began = time.time(), time.process_time()
        items = by_local_queue(self._picture, forecast(self._picture, self._run_times(), now))
        encoded = {queue: orjson.dumps(each) for queue, each in items.items()}
        return Forecasts(now, time.process_time() - began, encoded)

    def _run_times(self) -> RunTimes:
        return RunTimes.known_to(self._picture, chain.from_iterable(source() for source in self.past_runs))

    def _check_size(self) -> None:
        engine = self._picture.engine
        if (size := len(engine.waiting) + len(engine.running)) > MOST_WORKLOADS:
            message = (
                f"forecasts and plans cover at most {MOST_WORKLOADS:,} unfinished Workloads, and there are {size:,}"
            )
            raise RefusalError(413, "RequestEntityTooLarge", message)

    def _count(self, user: str) -> None:
        now = time.monotonic()
        while self._asked and self._asked[0][0] <= now - RATE_WINDOW:
            self._asked_by -= Counter([self._asked.popleft()[1]])
        if self._asked_by[user] >= MOST_IN_A_WINDOW:
            message = f"one user gets at most {MOST_IN_A_WINDOW} explanations and plans in {RATE_WINDOW:.0f} seconds"
            raise RefusalError(429, "TooManyRequests", message)
        self._asked.append((now, user))
        self._asked_by[user] += 1


async def _ask(worker: Worker, work: Callable[[], _T]) -> _T:
    try:
        return await worker.run(work)
    except Refused as refusal:
        raise RefusalError(400, "BadRequest", str(refusal)) from None
    except Busy:
        raise RefusalError(429, "TooManyRequests", f"{MOST_WAITING} questions are waiting for an answer") from None
    except OutOfMemory:
        message = "the manager has too little memory left for this answer: raise its container's limit"
        raise RefusalError(503, "ServiceUnavailable", message) from None
    except TimeoutError:
        raise RefusalError(504, "Timeout", f"there was no answer within {worker.seconds:.0f} seconds") from None


def _objects(body: bytes) -> list[object]:
    try:
        request = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise Refused(f"the request is not JSON: {error}") from None
    if not (isinstance(request, dict) and isinstance(items := request.get("items"), list)):
        raise Refused("the request must be a List, with the objects in `items`")
    return items

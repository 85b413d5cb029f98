"""This module has an event loop with a simulated clock, which jumps to the next timer when nothing is left to do."""

import asyncio
import selectors
from unittest import mock

EPOCH = 1_800_000_000.0
MOST_STEPS = 100_000  # A seed takes a few thousand.


class Spinning(Exception):
    """The loop never comes to rest."""


class _Idler(selectors.SelectSelector):
    def __init__(self):
        super().__init__()
        self.now = 0.0
        self._steps = 0

    def select(self, timeout=None):
        self._steps += 1
        if self._steps == MOST_STEPS:
            raise Spinning(f"{MOST_STEPS} steps of the event loop by {self.now:.3f}s")
        if timeout:
            # A float near EPOCH cannot show less than a microsecond.
            self.now += max(timeout, 1e-6)
        return []


class _Loop(asyncio.SelectorEventLoop):
    def run_in_executor(self, _executor, function, *arguments):
        """Run the function at once. A thread would end at a moment that the seed does not decide."""
        done = self.create_future()
        done.set_result(function(*arguments))
        return done


def run(coroutine):
    """Run a coroutine on the simulated loop. Meanwhile, the clocks that the manager reads follow that loop."""
    idler = _Idler()
    clocks = {
        "monotonic": lambda: idler.now,
        "time": lambda: EPOCH + idler.now,
        "time_ns": lambda: int((EPOCH + idler.now) * 1e9),
    }
    with mock.patch.multiple("time", **clocks), asyncio.Runner(loop_factory=lambda: _Loop(idler)) as runner:
        return runner.run(coroutine)


def block(seconds):
    """Let time pass without giving the event loop a turn, as a long computation does."""
    asyncio.get_running_loop()._selector.now += seconds

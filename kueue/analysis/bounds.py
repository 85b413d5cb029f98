"""What an answer may cost."""

import math
import time


class Refused(Exception):
    """The question is malformed, or past a bound. The message is for whoever asked."""


class Deadline:
    """Processor time, so that a busy machine gives the same answer later rather than a poorer one.

    Where later would be too late, it also ends once the clock has run `patience` times as long.
    """

    def __init__(self, seconds: float, patience: float | None = None) -> None:
        self._ends_at = time.process_time() + seconds
        self._patience = patience or 1.0
        self._deadline = time.monotonic() + seconds * patience if patience else math.inf

    @property
    def left(self) -> float:
        return min(self._ends_at - time.process_time(), (self._deadline - time.monotonic()) / self._patience)

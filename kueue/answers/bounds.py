"""What an answer may cost."""

import time


class Refused(Exception):
    """The question is malformed, or past a bound. The message is for whoever asked."""


class Budget:
    """Processor time, so that a busy machine gives the same answer later rather than a poorer one."""

    def __init__(self, seconds: float) -> None:
        self._ends_at = time.process_time() + seconds

    @property
    def left(self) -> float:
        return self._ends_at - time.process_time()

"""This module limits how many costly requests are under way, so that no one user can crowd out the others."""

import contextlib
from collections import Counter
from collections.abc import Iterator

from kueue.visibility.refusal import RefusalError

MOST = 9  # One is being answered, and eight wait.
MOST_FOR_A_USER = 3


class ConcurrencyLimiter:
    """`requests` is the plural noun by which errors refer to the limited requests."""

    def __init__(self, requests: str) -> None:
        self._requests = requests
        self._taken: Counter[str] = Counter()

    @contextlib.contextmanager
    def take(self, user: str) -> Iterator[None]:
        """Count a request for the length of a `with` block, or refuse it with status 429."""
        if self._taken[user] >= MOST_FOR_A_USER:
            raise _full(f"one user may have {MOST_FOR_A_USER} {self._requests} under way at a time")
        if self._taken.total() >= MOST:
            raise _full(f"{MOST} {self._requests} are under way already")
        self._taken[user] += 1
        try:
            yield
        finally:
            self._taken -= Counter([user])


def _full(message: str) -> RefusalError:
    return RefusalError(429, "TooManyRequests", message, {"retryAfterSeconds": 1})

"""Timestamps on the wire, and seconds since the epoch inside."""

from datetime import UTC, datetime
from functools import lru_cache

_LATEST = 253_402_300_799  # The end of the year 9999.


@lru_cache(maxsize=1024)
def parse_time(text: str) -> float:
    """A schema takes `t` and `z` in lower case too. A time with no zone is in UTC."""
    time = datetime.fromisoformat(text.upper())
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def stored_time(text: str) -> float:
    """For a custom resource's status, whose schema lets in what is no time, such as the year 0. That is long ago."""
    try:
        return parse_time(text)
    except ValueError:
        return 0.0


def format_time(seconds: float) -> str:
    """Whole seconds, as Go clients would cut it, from 1970 to 9999."""
    return _format_second(int(min(max(seconds, 0), _LATEST)))


@lru_cache(maxsize=64)
def _format_second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def format_micro_time(seconds: float) -> str:
    """With the six fraction digits that Leases and events demand."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

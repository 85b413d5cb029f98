"""Timestamps on the wire, and seconds since the epoch inside."""

from datetime import UTC, datetime
from functools import lru_cache


@lru_cache(maxsize=1024)
def parse_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def format_time(seconds: float) -> str:
    """Whole seconds, as Go clients would cut it."""
    return _format_second(int(seconds))


@lru_cache(maxsize=64)
def _format_second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def format_micro_time(seconds: float) -> str:
    """With the six fraction digits that Leases and events demand."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

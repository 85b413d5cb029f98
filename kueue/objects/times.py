"""This module converts between the API's RFC 3339 timestamps and the seconds since the epoch that the code uses."""

from datetime import UTC, datetime
from functools import lru_cache

_LATEST = 253_402_300_799  # The end of the year 9999.


@lru_cache(maxsize=1024)
def parse_time(text: str) -> float:
    """Parse a timestamp. CRD validation accepts a lower-case `t` and `z`, so this does too. The default zone is UTC."""
    time = datetime.fromisoformat(text.upper())
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def stored_time(text: str) -> float:
    """Parse a timestamp from a custom resource's status.

    CRD validation lets through some values that Python cannot represent, such as the year 0. They count as the epoch.
    """
    try:
        return parse_time(text)
    except ValueError:
        return 0.0


def format_time(seconds: float) -> str:
    """Format a time in whole seconds, truncated as Go clients do and clamped to the years 1970 to 9999."""
    return _format_second(int(min(max(seconds, 0), _LATEST)))


@lru_cache(maxsize=64)
def _format_second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def format_micro_time(seconds: float) -> str:
    """Format a time with the six fractional digits that Leases and events require."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

"""The UTC calendar. `datetime` could also read the clock, so the scheduler may not import it."""

from bisect import bisect_right
from calendar import timegm
from functools import lru_cache

from kueue.scheduler.facts import Period

DAY = 86_400
_A_MONDAY = 4 * DAY
_MONTHS = range(1970 * 12, 10_000 * 12 - 1)  # Counted from the year 0.


def period_of(period: Period, at: float) -> tuple[float, float]:
    """The start and the end of the period that holds this time."""
    if period is Period.MONTH:
        month = _month_of(at)
        return _start_of(month), _start_of(month + 1)
    length = 7 * DAY if period is Period.WEEK else DAY
    start = (at - _A_MONDAY) // length * length + _A_MONDAY
    return start, start + length


def render_time(at: float) -> str:
    """As RFC 3339, from 1970 to 9999."""
    second = int(min(max(0, at), _start_of(_MONTHS.stop) - 1))
    month = _month_of(second)
    days, rest = divmod(second - _start_of(month), DAY)
    return f"{month // 12}-{month % 12 + 1:02}-{days + 1:02}T{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}Z"


def _month_of(at: float) -> int:
    return _month_of_day(int(at // DAY))


@lru_cache(maxsize=64)
def _month_of_day(day: int) -> int:
    return _MONTHS[max(0, bisect_right(_MONTHS, day * DAY, key=_start_of) - 1)]


def _start_of(month: int) -> int:
    return timegm((month // 12, month % 12 + 1, 1, 0, 0, 0))

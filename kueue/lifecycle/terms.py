"""The terms on which a policy let a Workload have quota.

They are stored in the message of its QuotaReserved condition, so they cost no write and go with the reservation.
"""

import re

from kueue.lifecycle import transitions
from kueue.lifecycle import workload as w
from kueue.lifecycle.actions import Later, Step
from kueue.lifecycle.timeouts import time_left
from kueue.lifecycle.workload import Workload
from kueue.objects.conditions import find_condition
from kueue.objects.times import format_time, parse_time

_IDLE_ONLY = "; on idle quota, past a budget"
_BACKFILLED = "; backfilled"
_ENDS_BY = re.compile(r" to end by ([0-9-]{10}T[0-9:]{8}Z)")


def record(draft: Workload, *, idle_only: bool, backfilled: bool, ends_by: float | None) -> None:
    """In the write that reserves its quota."""
    terms = _IDLE_ONLY * idle_only + _BACKFILLED * (backfilled or ends_by is not None)
    if terms and (condition := find_condition(draft.obj, w.QUOTA_RESERVED)):
        condition["message"] += terms if ends_by is None else f"{terms} to end by {format_time(ends_by)}"


def is_idle_only(workload: Workload) -> bool:
    return _IDLE_ONLY in workload.message(w.QUOTA_RESERVED)


def is_backfilled(workload: Workload) -> bool:
    return _BACKFILLED in workload.message(w.QUOTA_RESERVED)


def promised_end(workload: Workload) -> float | None:
    found = _ENDS_BY.search(workload.message(w.QUOTA_RESERVED))
    try:
        return found and parse_time(found[1])
    except ValueError:  # Someone else wrote it.
        return None


def give_way_when_late(workload: Workload, now: float) -> Step:
    """Its time limit runs from its admission, which checks may put off. Until then the limit can be edited, too."""
    if workload.admitted or (promised := promised_end(workload)) is None:
        return None
    if (left := time_left(workload)) is not None and now < promised - left:
        return Later(promised - left)
    message = f"It was backfilled to end by {format_time(promised)}, and was not admitted in time for that"
    return transitions.evict(workload, w.BY_LATE_BACKFILL, message, now)

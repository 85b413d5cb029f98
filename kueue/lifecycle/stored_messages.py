"""This module reads the data that stored Workloads hold only as phrases in the message of a condition.

No other code takes a message apart. These phrases are stored formats, so they must stay readable:

- Kueue records a preemptor only in the victim's `Preempted` message. We write the same phrases, so that a preemption
  that is under way looks the same whichever controller began it.
- Version 0.1.0 recorded the terms of a reservation in the `QuotaReserved` message. They now have conditions of their
  own, which the module `terms` reads first.
"""

import re
from typing import NamedTuple

from kueue.lifecycle.workload import PREEMPTED, QUOTA_RESERVED, Workload
from kueue.objects.times import stored_time

_PREEMPTOR_UID = re.compile(r"\(UID: ([^,)]+)")
_PREEMPTOR_JOB_UID = re.compile(r"JobUID: ([0-9a-f-]{36})\)")
_BACKFILL_DEADLINE = re.compile(r" to end by ([0-9-]{10}T[0-9:]{8}Z)")


class Preemptor(NamedTuple):
    """The Workload that preempted another. A field is None where the message does not give it."""

    uid: str | None = None
    job_uid: str | None = None
    name: str | None = None  # Only we record it, and only for a victim in the same namespace.


class StoredTerms(NamedTuple):
    idle_only: bool
    backfilled: bool
    ends_by: float | None


def preemptor_of(victim: Workload) -> Preemptor:
    """Return the preemptor of a Workload that has not had quota again since."""
    return last_preemptor_of(victim) if victim.holds(PREEMPTED) else Preemptor()


def last_preemptor_of(victim: Workload) -> Preemptor:
    """Return the last preemptor, which the message still records after the victim has got quota again."""
    message = victim.message(PREEMPTED)
    uid, job_uid = _PREEMPTOR_UID.search(message), _PREEMPTOR_JOB_UID.search(message)
    name = message.partition("; preemptor: ")[2]
    return Preemptor(uid[1] if uid else None, job_uid[1] if job_uid else None, name or None)


def terms_of_0_1_0(workload: Workload) -> StoredTerms:
    """Return the terms of a reservation that version 0.1.0 made."""
    message = workload.message(QUOTA_RESERVED)
    deadline = _BACKFILL_DEADLINE.search(message)
    return StoredTerms(
        idle_only="; on idle quota, past a budget" in message,
        backfilled="; backfilled" in message,
        ends_by=(stored_time(deadline[1]) or None) if deadline else None,
    )

"""These tests hold the messages that released controllers stored, which every later release must read."""

import pytest

from kueue.lifecycle.stored_messages import Preemptor, last_preemptor_of, preemptor_of, terms_of_0_1_0
from kueue.lifecycle.workload import Workload

JOB_UID = "0b6f1c52-6d0e-4f0a-9a55-3f1d2c4b5a69"
OPENING = "Preempted to accommodate a workload"
PATHS = "preemptor path: /all/a; preemptee path: /all/b"


def with_condition(kind, message, status="True"):
    return Workload({"metadata": {}, "status": {"conditions": [{"type": kind, "status": status, "message": message}]}})


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"{OPENING} (UID: abc, JobUID: {JOB_UID}) due to reclamation; {PATHS}", Preemptor("abc", JOB_UID)),
        (f"{OPENING} (UID: abc, JobUID: UNKNOWN) due to priority; {PATHS}; preemptor: a", Preemptor("abc", None, "a")),
        (f"{OPENING} (UID: abc) due to priority", Preemptor("abc")),
        ("Preempted by hand", Preemptor()),
    ],
)
def test_a_preemptor_is_read_from_the_victims_message(message, expected):
    assert preemptor_of(with_condition("Preempted", message)) == expected


def test_a_victim_that_has_quota_again_has_only_a_last_preemptor():
    victim = with_condition("Preempted", f"Previously: {OPENING} (UID: abc, JobUID: UNKNOWN)", status="False")
    assert (preemptor_of(victim), last_preemptor_of(victim)) == (Preemptor(), Preemptor("abc"))


@pytest.mark.parametrize(
    ("phrases", "expected"),
    [
        ("", (False, False, None)),
        ("; on idle quota, past a budget", (True, False, None)),
        ("; backfilled", (False, True, None)),
        ("; backfilled to end by 1970-01-01T01:00:00Z", (False, True, 3600)),
    ],
)
def test_the_terms_of_0_1_0_are_read_from_the_reservations_message(phrases, expected):
    workload = with_condition("QuotaReserved", f"Quota reserved in ClusterQueue main{phrases}")
    assert terms_of_0_1_0(workload) == expected

"""These tests check the time at which a Workload is declared finished."""

import pytest

from kueue.jobs.end_time import finished_at
from kueue.lifecycle.workload import PODS_OUTLIVE_JOB, QUOTA_RESERVED, Workload
from kueue.objects.conditions import set_condition
from kueue.objects.times import format_time
from tests.support import builders

RESERVED, NOW = 1000, 9000


def condition(kind, at, status="True"):
    return {"conditions": [{"type": kind, "status": status, "lastTransitionTime": format_time(at)}]}


@pytest.mark.parametrize(
    ("status", "pods_outlived_it", "expected"),
    [
        (condition("Complete", 2000), False, 2000),
        (condition("Failed", 2000), False, 2000),
        ({"endTime": format_time(2000)}, False, 2000),
        (condition("Complete", 2000), True, NOW),
        (condition("Complete", NOW - 5), False, NOW),
        (condition("Complete", NOW + 500), False, NOW),
        (condition("Complete", RESERVED - 1), False, NOW),
        (condition("Failed", 2000, "False"), False, NOW),
        ({"endTime": "never", "completionTime": None}, False, NOW),
    ],
)
def test_a_job_that_ended_during_an_outage_is_finished_as_of_its_own_end(status, pods_outlived_it, expected):
    workload = builders.workload("a")
    set_condition(workload, QUOTA_RESERVED, True, "QuotaReserved", "", RESERVED)
    set_condition(workload, PODS_OUTLIVE_JOB, pods_outlived_it, "JobEnded", "", 2000)
    assert finished_at({"status": status}, Workload(workload), NOW) == expected

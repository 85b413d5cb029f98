"""These tests check which counts a Workload still covers, and when its job has grown back into quota it gave up."""

import pytest

from kueue.jobs import resizing
from kueue.lifecycle.workload import Workload
from tests.support import builders


def pod_sets(count, cpu=1, **fields):
    return [builders.workload("job", cpu=cpu, count=count)["spec"]["podSets"][0] | fields]


def admitted_for_eight(granted=8, returned=0, **fields):
    status = {
        "admission": {"podSetAssignments": [{"name": "main", "count": granted}]},
        "reclaimablePods": [{"name": "main", "count": returned}] if returned else [],
    }
    return Workload({"spec": {"podSets": pod_sets(8, **fields)}, "status": status})


@pytest.mark.parametrize(
    ("workload", "wanted", "expected"),
    [
        (admitted_for_eight(), pod_sets(6), True),
        (admitted_for_eight(), pod_sets(0), True),
        (admitted_for_eight(), pod_sets(8), False),
        (admitted_for_eight(), pod_sets(9), False),
        (admitted_for_eight(), pod_sets(6, cpu=2), False),
        (admitted_for_eight(), pod_sets(6, name="other"), False),
        (admitted_for_eight(granted=3, minCount=2), pod_sets(3, minCount=2), False),
    ],
)
def test_a_job_has_only_shrunk_if_its_pods_are_fewer_and_otherwise_the_same(workload, wanted, expected):
    assert resizing.has_only_shrunk(workload, wanted) == expected


@pytest.mark.parametrize(
    ("workload", "wanted", "done", "expected"),
    [
        (admitted_for_eight(), pod_sets(8), 0, False),
        (admitted_for_eight(returned=2), pod_sets(6), 0, False),
        (admitted_for_eight(returned=2), pod_sets(8), 0, True),
        (admitted_for_eight(returned=2), pod_sets(8), 2, False),
        (admitted_for_eight(granted=6), pod_sets(7), 0, True),
        (admitted_for_eight(granted=3, minCount=2), pod_sets(8, minCount=2), 0, False),
    ],
)
def test_a_job_needs_more_than_is_held_once_it_grows_back(workload, wanted, done, expected):
    assert resizing.needs_more_than_is_held(workload, wanted, {"main": done}) == expected

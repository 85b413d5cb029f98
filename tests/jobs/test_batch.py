"""These tests cover the adapter of the batch/v1 Job."""

import pytest

from kueue.jobs.kinds.batch import BatchJob
from kueue.lifecycle.usage import usage_of
from kueue.lifecycle.workload import Workload
from tests.support import builders as b


@pytest.mark.parametrize(
    ("parallelism", "completions", "status", "reclaimable"),
    [
        (4, 6, {"succeeded": 3}, 1),
        (4, 6, {"succeeded": 2}, 0),
        (4, None, {"succeeded": 1}, 1),
        (10, 4, {}, 0),
        (1, 1, {"succeeded": 1}, 0),
        (3, 3, {"succeeded": 1, "failed": 2}, 1),
        (9, 9, {"succeeded": 1, "failed": 4, "failedIndexes": "1,3-5"}, 5),
    ],
)
def test_only_pods_that_will_never_run_again_are_reclaimable(parallelism, completions, status, reclaimable):
    job = b.job("j", count=parallelism, completions=completions) | {"status": status}
    assert BatchJob().reclaimable(job).get("main", 0) == reclaimable


def test_an_index_that_failed_for_good_frees_its_quota():
    job = b.job("j", count=3) | {"status": {"succeeded": 1, "failed": 1, "failedIndexes": "1", "active": 1}}
    given = {"name": "main", "count": 3, "flavors": {"cpu": "f"}, "resourceUsage": {"cpu": "300m"}}
    reclaimable = [{"name": name, "count": count} for name, count in BatchJob().reclaimable(job).items()]
    status = {"admission": {"podSetAssignments": [given]}, "reclaimablePods": reclaimable}
    assert usage_of(Workload(b.workload("w", count=3) | {"status": status})) == {("f", "cpu"): 100}


@pytest.mark.parametrize(
    ("status", "ready"),
    [({"ready": 2}, False), ({"ready": 1, "succeeded": 1, "uncountedTerminatedPods": {"succeeded": ["uid"]}}, True)],
)
def test_succeeded_pods_count_as_ready(status, ready):
    assert BatchJob().pods_ready(b.job("j", count=3) | {"status": status}) is ready

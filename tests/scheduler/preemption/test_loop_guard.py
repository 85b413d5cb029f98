"""These tests check what does and does not count as a preemption loop."""

import pytest

from kueue.scheduler.model.inputs import FairSharingStrategy, SchedulerOptions
from tests.scheduler.support.timed import cluster

RECLAIMS = {"cohortName": "all", "preemption": {"reclaimWithinCohort": "Any"}}


@pytest.mark.parametrize("backfill", [False, True])
def test_a_borrower_does_not_evict_a_job_that_takes_its_own_quota_back(backfill):
    world = cluster(
        SchedulerOptions(fair_sharing=tuple(FairSharingStrategy)),
        a={**RECLAIMS, "quota": 5, "queueingStrategy": "StrictFIFO", "fairSharing": {"weight": 3}},
        b={**RECLAIMS, "quota": 3, "backfill": backfill},
    )
    world.submit("borrower", "a", 6, limit=100)
    world.submit("owner", "b", 3, limit=100, priority=3)
    world.submit("too-wide", "b", 8, limit=50)
    world.submit("beside", "b", 4, limit=10)
    assert world.evicted == [(0, "borrower", "owner")]
    assert set(world.ends) == {"owner", "beside"}


def test_repeated_preemptions_are_no_loop_if_the_jobs_that_cause_them_finish():
    preempts = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
    quota = {"default": {"cpu": {"nominalQuota": 2, "borrowingLimit": 0}}}
    world = cluster(
        a={"cohortName": "all", "quota": quota, "preemption": preempts}, b={"cohortName": "all", "quota": 1}
    )
    world.submit("borrower", "b", 2)
    world.submit("owner", "a", 2)
    for turn in range(10):
        # The urgent job leaves room for the borrower, but not for the owner, which is past its borrowing limit.
        world.submit(f"urgent-{turn}", "a", 1, limit=10, priority=9)
        world.run(world.now + 20)
        assert set(world.ends) == {"owner"}
    assert [victim for _, victim, _ in world.evicted].count("borrower") == 11

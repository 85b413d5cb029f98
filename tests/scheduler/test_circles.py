import pytest

from kueue.scheduler.facts import Options, Strategy
from tests.scheduler.timed import cluster

RECLAIMS = {"cohortName": "all", "preemption": {"reclaimWithinCohort": "Any"}}


@pytest.mark.parametrize("backfill", [False, True])
def test_a_borrower_does_not_evict_a_job_that_takes_its_own_quota_back(backfill):
    world = cluster(
        Options(fair_sharing=tuple(Strategy)),
        a={**RECLAIMS, "quota": 5, "queueingStrategy": "StrictFIFO", "fairSharing": {"weight": 3}},
        b={**RECLAIMS, "quota": 3, "backfill": backfill},
    )
    world.submit("borrower", "a", 6, limit=100)
    world.submit("owner", "b", 3, limit=100, priority=3)
    world.submit("too-wide", "b", 8, limit=50)
    world.submit("beside", "b", 4, limit=10)
    assert world.evicted == [(0, "borrower", "owner")]
    assert set(world.ends) == {"owner", "beside"}

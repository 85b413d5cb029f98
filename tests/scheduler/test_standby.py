"""These tests check an engine that is given its inputs and never decides, as on a standby replica."""

from dataclasses import replace

import pytest

from kueue.scheduler import inputs
from tests.support.engines import CPU, engine_of, queue, waiting


@pytest.mark.parametrize(("strict", "first"), [(False, "a/preemptor"), (True, "a/too-big")])
def test_a_standby_lists_a_preemptor_where_the_leader_keeps_it(strict, first):
    standby = engine_of(queue("a", 1, strict_fifo=strict))
    victim = inputs.ReservedWorkload(
        key="a/victim",
        uid="victim",
        local_queue="a/main",
        cluster_queue="a",
        priority=0,
        queued_at=0,
        reserved_at=0,
        usage={CPU: 1000},
    )
    for workload in (victim, waiting("a/too-big", 2, priority=9), waiting("a/preemptor", priority=5)):
        standby.set_workload(workload)
    assert standby.workloads.pending_in_cluster_queue("a", 0, 1)[0].workload.key == "a/too-big"
    standby.set_workload(replace(victim, evicted=True, preemptor_uid="a/preemptor"))
    assert standby.workloads.pending_in_cluster_queue("a", 0, 1)[0].workload.key == first

"""These tests check on the simulated clock that a scheduling pass yields to the event loop after a slow cycle."""

import asyncio
from itertools import pairwise

import pytest

from kueue.state.cluster import ClusterState
from tests.simulation import clock
from tests.simulation.test_races import Stage, staged
from tests.support import builders


@pytest.mark.parametrize(("cycle_seconds", "runs_cycles_back_to_back"), [(0.16, False), (0.001, True)])
def test_only_quick_cycles_run_back_to_back(monkeypatch, cycle_seconds, runs_cycles_back_to_back):
    decide, steps = ClusterState.decide, []

    def timed_decide(state, *arguments, **options):
        result = decide(state, *arguments, **options)
        for _ in range(result.successful_cycles + result.inadmissible_cycles):
            steps.append("cycle")
            clock.block(cycle_seconds)
        asyncio.get_running_loop().call_soon(steps.append, "other work")
        return result

    async def story():
        stage = Stage()
        for name in ("first", "second", "third"):
            stage.store.create(builders.workload(name, namespace="ns"))
        stage.start()
        await asyncio.sleep(2)

    monkeypatch.setattr(ClusterState, "decide", timed_decide)
    staged(story)
    assert steps.count("cycle") > 1
    assert (("cycle", "cycle") in pairwise(steps)) == runs_cycles_back_to_back

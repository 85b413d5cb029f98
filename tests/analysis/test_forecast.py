"""These tests compare forecasts of start times with what the scheduler then does."""

import itertools
import math
import random
from types import SimpleNamespace

import pytest

from kueue.analysis import bounds
from kueue.analysis.forecast import start_times as forecasting
from kueue.analysis.forecast.run_times import Basis, PastRun, RunTimes, family
from kueue.analysis.forecast.start_times import forecast
from tests.support.builders import cluster_queue, flavor, local_queue, workload
from tests.support.states import NOON, FedClusterState

AMPLE = 600


def stage(*workloads, cpu=1, **spec):
    state = FedClusterState()
    state.put(flavor("f"))
    for name in ("main", "other"):
        state.put(cluster_queue(name, {"f": {"cpu": cpu if name == "main" else 0}}, **spec), local_queue(name, name))
    state.put(*workloads)
    state.schedule()
    return state


def told(state, *past, now=NOON):
    runs = (PastRun("team/main", f"old-{number}", seconds) for number, seconds in enumerate(past))
    return forecast(state, RunTimes.known_to(state, runs), now, AMPLE)


@pytest.mark.parametrize("seed", range(8))
def test_with_exact_run_times_the_forecast_is_what_then_happens(seed):
    chance = random.Random(seed)
    seconds = {f"team/w{number}": chance.randint(10, 5000) for number in range(30)}
    jobs = [
        workload(
            key[5:],
            chance.choice(["main", "other"]),
            cpu=chance.randint(1, 4),
            priority=chance.randrange(3),
            maximumExecutionTimeSeconds=limit,
        )
        for key, limit in seconds.items()
    ]
    strategy = chance.choice(["StrictFIFO", "BestEffortFIFO"])
    state = stage(*jobs, cpu=6, cohortName="all", queueingStrategy=strategy)
    forecasts = told(state, now=NOON + 5)

    ends, starts = {key: NOON + seconds[key] for key in state.engine.workloads.running}, {}
    while ends:
        now = min(ends.values())
        for key in [key for key, end in ends.items() if end == now]:
            state.finish(key, ends.pop(key))
        for key in state.schedule(now)[0]:
            starts[key], ends[key] = now, now + seconds[key]
    assert len(starts) > 20
    assert {key: (each.earliest, each.expected, each.latest) for key, each in forecasts.items()} == {
        key: (at, at, at) for key, at in starts.items()
    }
    assert {each.basis for each in forecasts.values()} == {frozenset([Basis.DECLARED])}


def test_similar_jobs_give_a_range_and_time_already_run_counts():
    state = stage(workload("a"), workload("b"))
    early = told(state, 100, 200, 300, 400, 500)["team/b"]
    assert NOON + 100 <= early.earliest < early.expected < early.latest <= NOON + 500
    assert early.basis == {Basis.SIMILAR}
    assert told(state, 100, 200, 300, 400, 500, now=NOON + 450)["team/b"].earliest == NOON + 500


def test_finished_workloads_of_the_same_family_are_the_most_similar():
    state = stage(*(workload(f"train-{number}") for number in range(5)))
    for number in range(3):
        state.finish(f"team/train-{number}", now := NOON + 60 * (number + 1))
        state.schedule(now)
    assert told(state, 9000, 9000, 9000, 9000, now=now)["team/train-4"].expected == now + 60


def test_generated_names_are_of_one_family():
    assert family("job-train-x7k2p-1a2b3") == family("job-train-bcdfg-abcde") != family("job-serve-x7k2p-1a2b3")


def test_what_has_no_basis_is_unknown():
    state = stage(workload("a"), workload("b"), workload("huge", cpu=9), workload("lost", "none"))
    assert {key: each.to_json() for key, each in told(state, 100, 100).items()} == {
        "team/b": {"unknown": "NoRunTimes"},
        "team/huge": {"unknown": "NotByWaiting"},
        "team/lost": {"unknown": "NotByWaiting"},
    }


def test_a_job_of_unknown_length_may_end_at_any_time():
    state = stage(workload("a"), workload("b", maximumExecutionTimeSeconds=60), workload("c"), cpu=2)
    assert told(state)["team/c"] == forecasting.Forecast(NOON + 60, NOON, NOON + 60, {Basis.DECLARED, Basis.UNKNOWN})


def test_past_its_time_it_says_that_the_rest_is_too_far_back():
    state = stage(*(workload(name, maximumExecutionTimeSeconds=60) for name in "abc"))
    forecasts = forecast(state, RunTimes(()), NOON, seconds=-math.inf)
    assert (forecasts["team/b"].expected, forecasts["team/c"].unknown) == (NOON + 60, "TooFarBack")


def test_on_a_starved_machine_it_reaches_less_far_instead_of_taking_longer(monkeypatch):
    state, clock = stage(*(workload(f"w{n}", maximumExecutionTimeSeconds=60) for n in range(20))), itertools.count()
    monkeypatch.setattr(bounds, "time", SimpleNamespace(process_time=lambda: 0, monotonic=lambda: next(clock)))
    assert {each.unknown for each in forecast(state, RunTimes(()), NOON).values()} == {"", "TooFarBack"}

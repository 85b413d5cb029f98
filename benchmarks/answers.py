"""This benchmark measures what explanations, forecasts and plans cost, and how good forecasts are.

It needs no API server. `python -m benchmarks.answers speed` exits with 1 if a target is missed. The results of
`accuracy` do not depend on the machine.
"""

import asyncio
import gc
import math
import random
import statistics
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import click
import orjson
import uvloop

from kueue.analysis.forecast.run_times import PastRun, RunTimes
from kueue.analysis.forecast.start_times import forecast
from kueue.visibility.what_if import WhatIfService
from tests.support.builders import cluster_queue, flavor, local_queue, workload
from tests.support.states import NOON, FedClusterState

QUEUES = 10
CPUS = 32
EXPLAIN_MS = 100
PLAN_MS = 2000
ARRIVAL_GAP = 0.005
IDLE_SECONDS = 3
EXPLANATIONS = 40
PLANS = 3


def queue(number: int, cpus: int = CPUS) -> dict:
    return cluster_queue(f"q{number}", {"default": {"cpu": cpus, "memory": "1Ti"}}, cohortName="all")


def backlog(waiting: int, queues: int, sizes: int) -> FedClusterState:
    state, chance = FedClusterState(), random.Random(1)
    state.put(flavor("default"), cluster_queue("free", {"default": {"cpu": 1}}), local_queue("free", "free"))
    for number in range(queues):
        state.put(queue(number), local_queue(f"q{number}", f"q{number}"))
    for number in range(waiting + queues * CPUS):
        requests = {"cpu": 1, "memory": f"{1024 + chance.randrange(sizes)}Mi"}
        spec = {"priority": chance.randrange(3), "maximumExecutionTimeSeconds": chance.randint(10**8, 10**9)}
        state.put(workload(f"w{number}", f"q{number % queues}", requests=requests, **spec))
    state.schedule()
    return state


async def timed(work: Awaitable[object], state: FedClusterState) -> tuple[float, list[float]]:
    """Return the milliseconds that the work takes, and how long each Workload that arrives meanwhile waits."""
    task, began, latencies = asyncio.ensure_future(work), time.perf_counter(), []
    while True:
        arrives = time.perf_counter() + ARRIVAL_GAP
        if (await asyncio.wait([task], timeout=ARRIVAL_GAP))[0]:
            task.result()
            return (time.perf_counter() - began) * 1000, latencies
        state.put(arrival := workload("arrival", "free"))
        assert state.schedule()[0] == ["team/arrival"]
        latencies.append(max(0.0, time.perf_counter() - arrives) * 1000)
        state.drop(arrival)


def spread(values: Sequence[float]) -> str:
    """Return the median, the 99th percentile and the greatest."""
    ordered = sorted(values) or [math.nan]
    return " | ".join(f"{ordered[math.ceil(share * len(ordered)) - 1]:.1f}" for share in (0.5, 0.99, 1))


async def measure(title: str, state: FedClusterState) -> bool:
    def what_if() -> WhatIfService:
        return WhatIfService(state, state.config)

    async def explain(number: int) -> None:
        """Ask for what the command asks for by default."""
        await shared.explanation(f"user-{number}", keys[number])
        assert "madeAt" in await shared.latest_start(keys[number])

    shared = what_if()
    keys = random.Random(1).sample(sorted(state.engine.workloads.waiting), EXPLANATIONS)
    change = {"items": [queue(0, 2 * CPUS)]}
    rows: list[tuple[str, float, Callable[[int], Awaitable[object]], int]] = [
        ("none", math.inf, lambda _: asyncio.sleep(IDLE_SECONDS), 1),
        ("forecast", math.inf, lambda _: shared.forecasts(), 1),
        ("explain", EXPLAIN_MS, explain, len(keys)),
        ("plan", PLAN_MS, lambda _: what_if().plan("", orjson.dumps(change), ""), PLANS),
    ]
    met = True
    for name, target, ask, times in rows:
        took, latencies = zip(*[await timed(ask(number), state) for number in range(times)], strict=True)
        met &= max(took) <= target
        admissions = spread([each for some in latencies for each in some])
        click.echo(f"| {title} | {name} | {statistics.median(took):.0f} | {max(took):.0f} | {admissions} |")
    return met


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--waiting", type=click.IntRange(100), default=10_000)
def speed(waiting: int) -> None:
    admissions = "Admission meanwhile: median ms | 99th percentile | Slowest"
    click.echo(f"| Backlog | Answer | Median ms | Slowest | {admissions} |\n|" + " --- |" * 7)
    met = True
    for queues, sizes in ((1, 1), (QUEUES, 10), (QUEUES, 1000)):
        state = backlog(waiting, queues, sizes)
        gc.freeze()  # The manager does the same once its informers have synced.
        met &= uvloop.run(measure(f"{waiting:,} in {queues} queue(s), {sizes:,} size(s)", state))
    sys.exit(not met)


@dataclass(frozen=True)
class Mix:
    name: str
    spread: float  # The standard deviation of the logarithm of a family's run times.
    families: tuple[tuple[str, int, float], ...]  # Each one's name, CPUs and median seconds.


ALIKE = (("train", 4, 1800.0),)
MIXED = (("test", 1, 300.0), ("tune", 4, 1800.0), ("train", 16, 7200.0))
MIXES = (Mix("alike", 0.3, ALIKE), Mix("alike", 1.0, ALIKE), Mix("mixed", 0.3, MIXED), Mix("mixed", 1.0, MIXED))
PAST_RUNS = 50  # Of each family.
WAITING = 60


def trial(mix: Mix, chance: random.Random) -> list[tuple[float, ...]]:
    """Return each waiting job's error by the forecast and by two guesses, whether it was in range, and its wait."""

    def draw(median: float) -> float:
        return max(1, round(chance.lognormvariate(math.log(median), mix.spread)))

    past = [
        PastRun("team/main", f"{name}-{n}", draw(median)) for name, _, median in mix.families for n in range(PAST_RUNS)
    ]
    state, seconds = FedClusterState(), {}
    state.put(flavor("default"), cluster_queue("q", {"default": {"cpu": CPUS}}), local_queue("main", "q"))
    for number in range(WAITING + 20):
        name, cpus, median = chance.choice(mix.families)
        obj = workload(f"{name}-{1000 + number}", cpu=cpus)
        obj["metadata"]["uid"] = f"{number:04}"
        seconds[f"team/{obj['metadata']['name']}"] = draw(median)
        state.put(obj)
    starts = dict.fromkeys(state.schedule()[0], float(NOON))

    def next_end() -> float:
        now, key = min((starts[key] + seconds[key], key) for key in state.engine.workloads.running)
        state.finish(key, now)
        starts.update(dict.fromkeys(state.schedule(now)[0], now))
        return now

    asked_at = [next_end() for _ in range(10)][-1]
    forecasts = forecast(state, RunTimes.known_to(state, past), asked_at, math.inf)
    positions = {
        each.workload.key: each.in_cluster_queue + 1
        for each in state.engine.workloads.pending_in_cluster_queue("q", 0, 999)
    }
    mean, side_by_side = statistics.fmean(run.seconds for run in past), len(state.engine.workloads.running)
    while state.engine.workloads.waiting:
        next_end()
    return [
        (
            abs(each.expected - starts[key]),
            abs(asked_at + positions[key] * mean - starts[key]),
            abs(asked_at + positions[key] * mean / side_by_side - starts[key]),
            each.earliest <= starts[key] <= each.latest,
            starts[key] - asked_at,
        )
        for key, each in forecasts.items()
    ]


@main.command()
@click.option("--trials", type=click.IntRange(1), default=30)
def accuracy(trials: int) -> None:
    header = "| Jobs | Spread | Mean wait | Forecast | Position x mean | The same, over jobs running |"
    click.echo(f"{header} In range |\n|" + " --- |" * 7)
    for mix in MIXES:
        rows = [row for seed in range(trials) for row in trial(mix, random.Random(seed))]
        ours, guess, shared, covered, wait = map(statistics.fmean, zip(*rows, strict=True))
        minutes = " | ".join(f"{each / 60:,.0f} min" for each in (wait, ours, guess, shared))
        click.echo(f"| {mix.name} | {mix.spread} | {minutes} | {covered:.0%} |")


if __name__ == "__main__":
    main()

"""This benchmark measures the scheduling engine alone, with no API server: `python -m benchmarks.engine`.

Times are the process's CPU time. It exits with 1 if a target is missed.
"""

import gc
import random
import statistics
import sys
import time
import tracemalloc
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import click

from kueue.scheduler import (
    Admit,
    ClusterQueue,
    Engine,
    FairSharingStrategy,
    Flavor,
    LocalQueue,
    PodSet,
    Preemption,
    PreemptionPolicy,
    Quota,
    ResourceGroup,
    SchedulerOptions,
    WaitingWorkload,
)
from kueue.selectors import Selector

QUEUES_IN_A_COHORT = 10
GIB = 2**30
MOST_SLOWDOWN = 2
LEAST_RATE = 10_000


@dataclass(frozen=True)
class Setup:
    name: str
    sizes: int  # How many different requests there are.
    priorities: int
    options: SchedulerOptions = SchedulerOptions()  # noqa: RUF009 (frozen)
    preemption: Preemption = Preemption()  # noqa: RUF009


SETUPS = (
    Setup("alike", sizes=1, priorities=1),
    Setup("10 sizes, 3 priorities", sizes=10, priorities=3),
    Setup(
        "the same, with preemption",
        10,
        3,
        preemption=Preemption(PreemptionPolicy.LOWER_PRIORITY, PreemptionPolicy.LOWER_PRIORITY),
    ),
    Setup("the same, with fair sharing", 10, 3, options=SchedulerOptions(fair_sharing=tuple(FairSharingStrategy))),
    Setup("all different", sizes=1000, priorities=1000),
)


class Load:
    def __init__(self, setup: Setup, queues: int, cpus: int) -> None:
        self.engine = Engine(setup.options)
        self._setup = setup
        self._random = random.Random(1)
        self._made = 0
        self.engine.set_flavor(Flavor("default"))
        quotas = {("default", "cpu"): Quota(cpus * 1000), ("default", "memory"): Quota(cpus * 8 * GIB)}
        groups = (ResourceGroup(("cpu", "memory"), ("default",), quotas),)
        for number in range(queues):
            name, cohort = f"queue-{number}", f"cohort-{number // QUEUES_IN_A_COHORT}"
            self.engine.set_cluster_queue(ClusterQueue(name, cohort, groups, Selector(), preemption=setup.preemption))
            self.engine.set_local_queue(LocalQueue(f"team-{number}/main", name))

    def submit(self, queue: int, priority: int | None = None) -> None:
        self._made += 1
        memory = GIB + self._random.randrange(self._setup.sizes) * 2**20
        pod_sets = (PodSet("main", 1, (("cpu", 1000), ("memory", memory))),)
        key, uid = f"team-{queue}/job-train-{self._made}-1a2b3", str(uuid.UUID(int=self._random.getrandbits(128)))
        priority = self._random.randrange(self._setup.priorities) if priority is None else priority
        self.engine.set_workload(WaitingWorkload(key, uid, f"team-{queue}/main", priority, float(self._made), pod_sets))

    def admit(self) -> list[Admit]:
        result = self.engine.decide(float(self._made))
        return [decision for decision in result.decisions if isinstance(decision, Admit)]


def timed(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def after_one_finishes(setup: Setup, queues: int, waiting: int) -> float:
    """Return the median time from a Workload's end until the next is admitted and the engine is at rest."""
    load = Load(setup, queues, cpus=4)
    for number in range(4 * queues):
        load.submit(number % queues, priority=setup.priorities)
    running = deque(load.admit())
    random.Random(1).shuffle(running)
    for number in range(waiting):
        load.submit(number % queues)
    load.admit()

    def turn_over() -> None:
        load.engine.remove_workload(running.popleft().key)
        [admitted] = load.admit()
        running.append(admitted)

    times = []
    for _ in range(min(300, queues // 2)):
        times.append(timed(turn_over))
        load.submit(int(running[-1].cluster_queue.removeprefix("queue-")), priority=0)
        load.admit()
    return statistics.median(times)


def bulk_rate(setup: Setup, queues: int, waiting: int) -> float:
    load = Load(setup, queues, cpus=waiting)
    for number in range(waiting):
        load.submit(number % queues)
    admitted: list[Admit] = []
    gc.collect()
    seconds = timed(lambda: admitted.extend(load.admit()))
    return len(admitted) / seconds


def footprint(setup: Setup, queues: int, waiting: int) -> tuple[float, float]:
    """Return the bytes for each waiting Workload, with its input, and the seconds that it takes to copy the engine."""
    load = Load(setup, queues, cpus=0)
    load.admit()
    tracemalloc.start()
    for number in range(waiting):
        load.submit(number % queues)
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return size / waiting, timed(load.engine.copy)


@click.command(help=__doc__)
@click.option("--queues", default=1000, type=click.IntRange(2), show_default=True)
@click.option("--waiting", default=100_000, type=click.IntRange(2), show_default=True)
@click.option("--only", type=click.Choice([setup.name for setup in SETUPS]), help="Run one of the setups.")
def main(queues: int, waiting: int, only: str | None) -> None:
    click.echo(
        f"| Workloads | one finishes, {queues:,} waiting | with {waiting:,} | ratio "
        "| bulk admissions a second | bytes each | copy |\n|---|---|---|---|---|---|---|"
    )
    met = True
    for setup in SETUPS:
        if only in (None, setup.name):
            few, many = (after_one_finishes(setup, queues, count) for count in (queues, waiting))
            rate = bulk_rate(setup, queues, waiting)
            size, copy = footprint(setup, queues, waiting)
            met &= many <= MOST_SLOWDOWN * few and rate >= LEAST_RATE
            click.echo(
                f"| {setup.name} | {few * 1000:.2f} ms | {many * 1000:.2f} ms | {many / few:.2f} "
                f"| {rate:,.0f} | {size:,.0f} | {copy:.2f} s |"
            )
    click.echo(
        f"Targets: a ratio of at most {MOST_SLOWDOWN}, and {LEAST_RATE:,} a second: {'met' if met else 'MISSED'}"
    )
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()

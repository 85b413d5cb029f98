"""This benchmark measures how long the engine stalls the event loop when all queues are in one cohort.

Run it as `python -m benchmarks.cohort [QUEUES]`. Half of the queues borrow all that the others have, and then fifty
Workloads arrive in each queue. Passes are bounded as the manager's are, but in CPU time. It exits with 1 if a pass
takes longer than 300 ms.
"""

import gc
import sys
import time
from dataclasses import replace

from benchmarks.engine import Load, Setup
from kueue.controllers.admission.scheduling import CYCLES_PER_PASS, MAX_UNWRITTEN, SECONDS_PER_PASS
from kueue.scheduler import Admit, Engine, FairSharingStrategy, Preemption, PreemptionPolicy, SchedulerOptions
from tools.markdown import table

TARGET_SECONDS = 0.3
MOST_PASSES = 100
CPUS_EACH, WAITING_EACH = 4, 50
RECLAIMS = Preemption(PreemptionPolicy.LOWER_PRIORITY, PreemptionPolicy.ANY)
SETUPS = (
    Setup("No preemption", 10, 3),
    Setup("Reclaim", 10, 3, preemption=RECLAIMS),
    Setup("Fair sharing", 10, 3, SchedulerOptions(fair_sharing=tuple(FairSharingStrategy)), RECLAIMS),
)


def crowded(setup: Setup, queues: int) -> Load:
    load = Load(setup, queues, CPUS_EACH)
    for name in load.engine.queues.cluster_queue_names():
        load.engine.set_cluster_queue(replace(load.engine.queues.cluster_queue_spec(name), cohort="all"))
    for number in range(CPUS_EACH * queues):
        load.submit(number % (queues // 2), priority=setup.priorities)
    load.admit()
    for number in range(WAITING_EACH * queues):
        load.submit(number % queues)
    return load


def one_pass(engine: Engine) -> tuple[int, float]:
    """Run a pass within the manager's bounds. Return its number of cycles, and the seconds of CPU time that it took."""
    began, cycles, admissions_left = time.process_time(), 0, MAX_UNWRITTEN
    for _ in range(CYCLES_PER_PASS):
        result = engine.decide(engine.now, max_cycles=1, max_admissions=admissions_left)
        cycles += result.successful_cycles + result.inadmissible_cycles
        admissions_left -= sum(isinstance(decision, Admit) for decision in result.decisions)
        if not result.more or admissions_left <= 0 or time.process_time() >= began + SECONDS_PER_PASS:
            break
    return cycles, time.process_time() - began


def main(queues: int) -> int:
    rows, slowest = [], 0.0
    for setup in SETUPS:
        engine, times, cycles = crowded(setup, queues).engine, list[float](), 0
        gc.freeze()  # The manager does the same once its informers have synced.
        while engine.has_work and len(times) < MOST_PASSES:
            its_cycles, seconds = one_pass(engine)
            times.append(seconds)
            cycles += its_cycles
        slowest = max(slowest, *times)
        rows.append([setup.name, f"{max(times) * 1000:.0f} ms", f"{sum(times) / cycles * 1000:.0f} ms"])
    print(table([f"{WAITING_EACH * queues:,} waiting in {queues:,} queues", "longest pass", "mean cycle"], rows))
    return int(slowest > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1000))

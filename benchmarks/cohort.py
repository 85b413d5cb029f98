"""`python -m benchmarks.cohort [QUEUES]`: how long the engine holds the event loop, with all queues in one cohort.

Half of the queues borrow all that the others have, and then fifty Workloads arrive in each queue. Passes are bounded
as the manager's are, but in CPU time. It exits with 1 if one takes longer than the target. A cycle that may not pause,
as under a stream of edits to the queues, is timed apart.
"""

import gc
import sys
import time
from dataclasses import replace

from benchmarks.engine import Load, Setup
from kueue.controllers.admission.scheduling import CYCLES_PER_PASS, MAX_UNWRITTEN, SECONDS_PER_PASS
from kueue.scheduler import FairSharingStrategy, Preemption, PreemptionPolicy, ScheduleResult, SchedulerOptions
from tools.markdown import table

TARGET_SECONDS = 0.1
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
    for queue in list(load.engine.forest.queues.values()):
        load.engine.set_cluster_queue(replace(queue.spec, cohort="all"))
    for number in range(CPUS_EACH * queues):
        load.submit(number % (queues // 2), priority=setup.priorities)
    load.admit()
    for number in range(WAITING_EACH * queues):
        load.submit(number % queues)
    return load


def one_pass(load: Load) -> tuple[ScheduleResult, float]:
    began = time.process_time()
    due = began + SECONDS_PER_PASS
    plan = load.engine.decide(
        load.engine.now, CYCLES_PER_PASS, MAX_UNWRITTEN, is_overdue=lambda: time.process_time() > due
    )
    return plan, time.process_time() - began


def unpaused_cycle(load: Load) -> float:
    gc.freeze()
    began = time.process_time()
    load.engine.decide(load.engine.now, 1, MAX_UNWRITTEN)
    return time.process_time() - began


def main(queues: int) -> int:
    rows, slowest = [], 0.0
    for setup in SETUPS:
        load, times, cycles = crowded(setup, queues), list[float](), 0
        gc.freeze()  # As the manager does with what lasts.
        while load.engine.has_work and len(times) < MOST_PASSES:
            plan, took = one_pass(load)
            times.append(took)
            cycles += plan.successful_cycles + plan.inadmissible_cycles
        slowest = max(slowest, *times)
        cycle = f"{sum(times) / cycles * 1000:.0f} ms" if cycles else f"over {sum(times):.1f} s"
        unpaused = unpaused_cycle(crowded(setup, queues))
        rows.append([setup.name, f"{max(times) * 1000:.0f} ms", cycle, f"{unpaused * 1000:.0f} ms"])
    subject = f"{WAITING_EACH * queues:,} waiting in {queues:,} queues"
    print(table([subject, "longest pass", "mean cycle", "unpaused cycle"], rows))
    return int(slowest > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1000))

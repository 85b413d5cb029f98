"""This module records all that the engine decides and reports in seeded clusters that use every policy.

To show that a change keeps the scheduler's behaviour, record before and after it, and compare the two files:

    python -m tests.scheduler.recording 3000 > before.txt

The lines hold values and no class or field names, so that a rename does not change them.
"""

import dataclasses
import math
import random
import sys
from collections.abc import Mapping
from dataclasses import replace

from kueue.scheduler import AdmissionFairSharingPlugin, BackfillPlugin, BudgetPlugin, DrainPlugin, Engine, render
from kueue.scheduler.model.decisions import Admit, Evict, Preempt, Wait
from kueue.scheduler.model.inputs import (
    UNPROTECTED,
    AdmissionFairSharingOptions,
    Budget,
    Drain,
    Flavor,
    LocalQueue,
    Node,
    Period,
    Protection,
    ReservedWorkload,
    Spending,
    TopologyRequest,
    WaitingWorkload,
)
from kueue.scheduler.model.reasons import HeldBack
from tests.scheduler.support import chance
from tests.scheduler.support.racks import LEVELS

HOSTS = ("a1x", "a1y", "a2x", "b1x")


def plain(value):
    if dataclasses.is_dataclass(value):
        return [plain(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        return sorted([plain(key), plain(each)] for key, each in value.items())
    if isinstance(value, tuple | list):
        return [plain(each) for each in value]
    return str(value) if isinstance(value, str) else value


class RecordedCluster:
    """This plays users, administrators and slowly stopping jobs around one engine, and calls it only when it asks."""

    def __init__(self, seed):
        self.rng, self.case = random.Random(seed), chance.case(seed, length=30)
        self.rate = self.rng.choice((0.0, 0.2, 0.5, 0.5))  # How likely each object is to use each policy.
        self.engine = Engine(self._options())
        self.now, self.wake_at = 0.0, math.inf
        self.lines = []
        self.jobs = {}  # By key: the Workload as it waits, and its true run time.
        self.releases = {}  # By key: when it gives its quota up.
        self.queues, self.local_queues = {}, {}
        self.has_topology = self.rng.random() < 0.2
        self._install()

    def _uses(self, part=1.0):
        return self.rng.random() < self.rate * part

    def _options(self):
        weights = self.rng.choice(({}, {"cpu": 1000.0}))
        return replace(
            self.case.options,
            admission_fair_sharing=AdmissionFairSharingOptions(60, 10, weights) if self._uses() else None,
            block_admission=self._uses(0.1),
            hold_timeout=self.rng.choice((8, 600)),
            rescan_delay=20,
            preserve_scan_progress=not self._uses(0.2),
            priority_sorting_within_cohort=not self._uses(0.2),
            equivalence_hashing=not self._uses(0.2),
        )

    def _budget(self):
        limits = {"cpu": self.rng.choice((100, 400, 200_000))}
        return Budget(limits, Period.DAY, idle_only=self.rng.random() < 0.6) if self._uses(0.6) else None

    def _drain(self):
        return Drain(self.now + self.rng.choice((10, 60)), self.rng.random() < 0.7) if self._uses(0.25) else None

    def _protection(self):
        return self.rng.choice((Protection(15, 0), Protection(7, 25))) if self._uses() else UNPROTECTED

    def _install(self):
        for name in chance.FLAVORS:
            levels = LEVELS if self.has_topology and name == chance.FLAVORS[0] else ()
            self.engine.set_flavor(Flavor(name, levels=levels, drain=self._drain() if name == "spot" else None))
        for host in HOSTS if self.has_topology else ():
            self._add_node(host)
        for cohort in self.case.cohorts:
            self.engine.set_cohort(replace(cohort, drain=self._drain() if cohort.parent else None))
        for queue in self.case.queues:
            backfill = self._uses()
            self._set_queue(
                queue,
                settings={"backfill": backfill},
                strict_fifo=backfill or queue.strict_fifo,
                usage_based=self.rng.random() < 0.6,
                protection=self._protection(),
                budget=self._budget(),
                drain=self._drain(),
            )
            for namespace in ("one", "two"):
                local_queue = LocalQueue(f"{namespace}/{queue.name}", queue.name, weight=self.rng.choice((1, 2)))
                self._set_local_queue(local_queue, budget=self._budget())

    def _add_node(self, host):
        labels = dict(zip(LEVELS, (host[0], host[:2], host), strict=True))
        self.engine.set_node(Node(host, labels, (("cpu", 5), ("gpu", 5), ("pods", 9), ("storage", 9))))

    def _set_queue(self, queue, **changes):
        self.queues[queue.name] = replace(queue, **changes)
        self.engine.set_cluster_queue(self.queues[queue.name])

    def _set_local_queue(self, queue, **changes):
        self.local_queues[queue.key] = replace(queue, **changes)
        self.engine.set_local_queue(self.local_queues[queue.key])

    def play(self):
        for step in self.case.steps:
            if isinstance(step, str):
                self._edit_a_job()
            else:
                self._submit(*step)
            if self.rng.random() < 0.15:
                self._edit_the_cluster()
            if self.rng.random() < 0.8:
                self._run(self.now + self.rng.choice((0, 1, 3, 10)))
                self._report()
        self._run(self.now + 300)
        self._report()
        self._run(self.now + 90_000)
        self._report()
        return self.lines

    def _submit(self, name, queue, pod_sets, priority):
        namespace, limit = self.rng.choice(("one", "two")), self.rng.choice((10, 20, 30, 50, 80, None))
        if self.has_topology and self.rng.random() < 0.7:
            request = TopologyRequest(self.rng.choice(LEVELS), self.rng.random() < 0.5)
            pod_sets = tuple(replace(each, topology=request) for each in pod_sets)
        for copy in range(self.rng.choice((1, 1, 1, 3))):
            key, queued_at = f"{namespace}/{name}-{copy}", self.now + len(self.jobs) / 1e6
            protection = self._protection() if self.rng.random() < 0.2 else UNPROTECTED
            workload = WaitingWorkload(
                key, key, f"{namespace}/{queue}", priority, queued_at, pod_sets, None, limit, protection
            )
            self.jobs[key] = workload, self.rng.choice((limit or 60, self.rng.randint(1, limit or 100)))
            self.engine.set_workload(workload)

    def _edit_a_job(self):
        if not self.jobs:
            return
        key = self.rng.choice(sorted(self.jobs))
        workload, run_time = self.jobs[key]
        if key in self.releases or self.rng.random() < 0.4:
            del self.jobs[key]
            self.releases.pop(key, None)
            self.engine.remove_workload(key)
            return
        blocked = None if workload.blocked else HeldBack("it backs off")
        changes = ({"priority": 50}, {"blocked": blocked}, {"local_queue": self.rng.choice(sorted(self.local_queues))})
        self.jobs[key] = replace(workload, **self.rng.choice(changes)), run_time
        self.engine.set_workload(self.jobs[key][0])

    def _edit_the_cluster(self):
        queue = self.queues[self.rng.choice(sorted(self.queues))]
        local_queue = self.local_queues[self.rng.choice(sorted(self.local_queues))]
        match self.rng.randrange(9):
            case 0:
                self._set_queue(queue, drain=self._drain(), budget=self._budget(), protection=self._protection())
            case 1:
                self._set_queue(queue, active=not queue.active)
            case 2:
                self._set_queue(
                    queue,
                    settings={"backfill": queue.strict_fifo and not queue.settings["backfill"]},
                    usage_based=self._uses(),
                )
            case 3:
                self._set_local_queue(local_queue, stopped=self.rng.random() < 0.4, budget=self._budget())
            case 4:
                self.engine.plugin(BudgetPlugin).set_spending(
                    self.rng.choice((queue.name, local_queue.key)), Spending({"cpu": 90}, self.now)
                )
            case 5:
                self.engine = self.engine.copy()
            case 6:
                self.engine.remove_local_queue(local_queue.key)
                self.engine.remove_cluster_queue(queue.name)
                self._run(self.now)
                self._set_queue(queue)
                self._set_local_queue(local_queue)
            case 7 if self.has_topology:
                self.rng.choice((self.engine.remove_node, self._add_node))(self.rng.choice(HOSTS))
            case _:
                self._note("sample", self.engine.plugin(AdmissionFairSharingPlugin).sample(local_queue.key, self.now))

    def _run(self, until):
        for _ in range(2000):
            if self.engine.has_work or self.wake_at <= self.now:
                self._decide()
            elif (following := min([self.wake_at, *self.releases.values()])) <= until:
                self.now = following
                self._release_due()
            else:
                break
        self.now = until

    def _decide(self):
        result = self.engine.decide(self.now, max_cycles=16, max_admissions=4)
        self.wake_at = math.inf if result.wake_at is None else result.wake_at
        for decision in result.decisions:
            if isinstance(decision, Wait):
                self._note("wait", decision.key, render(decision.reason))
                continue
            self._note("decide", decision)
            if isinstance(decision, Admit):
                self.releases[decision.key] = self.now + self.jobs[decision.key][1]
            for victim in decision.victims if isinstance(decision, Preempt) else ():
                self.releases[victim.key] = self.now + self.rng.choice((0, 0, 2, 12))
            if isinstance(decision, Evict):
                self.releases[decision.key] = self.now + self.rng.choice((0, 5))
        for key in (decision.key for decision in result.decisions if isinstance(decision, Admit)):
            self.engine.set_workload(replace(self.engine.workloads.get(key), admitted=True, pods_ready=True))

    def _release_due(self):
        for key in sorted(key for key, at in self.releases.items() if at <= self.now):
            del self.releases[key]
            if self.engine.workloads.get(key).evicted:
                self.engine.set_workload(self.jobs[key][0])
            else:
                del self.jobs[key]
                self.engine.remove_workload(key)

    def _report(self):
        engine = self.engine
        self._note("wake", self.wake_at)
        for key in sorted(key for key in self.jobs if not isinstance(engine.workloads.get(key), ReservedWorkload)):
            position = engine.workloads.position(key)
            indexes = position and (position.in_cluster_queue, position.in_local_queue)
            self._note("why", key, engine.workloads.why(key).kind, render(engine.workloads.why(key)), indexes)
        for name in self.queues:
            pending = [each.workload.key for each in engine.workloads.pending_in_cluster_queue(name, 1, 3)]
            drained = [each.key for each in engine.plugin(DrainPlugin).must_stop_for("ClusterQueue", name)]
            self._note(
                name,
                engine.queues.cluster_queue(name).counts,
                pending,
                engine.plugin(BudgetPlugin).status(name, self.now),
            )
            self._note(
                name, engine.plugin(BackfillPlugin).status(name), engine.plugin(DrainPlugin).drains_over(name), drained
            )
        for key in self.local_queues:
            self._note(
                key,
                engine.queues.local_queue(key).counts,
                engine.plugin(AdmissionFairSharingPlugin).usage(key),
                engine.plugin(BudgetPlugin).status(key, self.now),
            )

    def _note(self, *values):
        self.lines.append(f"{self.now} {plain(values)}")


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        print("\n".join(f"{seed} {line}" for line in RecordedCluster(seed).play()))

"""This module creates the queues and a steady stream of Jobs, and follows each Job to its end."""

import asyncio
import contextlib
import itertools

from kueue.api.names import PRIORITY_CLASS
from kueue.api.resources import WORKLOADS
from kueue.kube.client.errors import KubeError, NotFound
from kueue.objects import dig, key_of
from kueue.objects.builtin import JOBS, NAMESPACES
from kueue.objects.conditions import find_condition, is_true
from tests.support import builders as b
from tests.support.live import termination

TEAMS = ("a", "b")  # Each is a namespace, and a ClusterQueue behind its LocalQueue `main`.
STANDING = "standing"  # The same, outside the cohort, for Jobs that never end: a recount at rest then counts something.
MOST_OPEN = 8
KEPT_ENDED = 3


def setting():
    """Return the namespaces and queues, in an order in which they can be created."""
    preemption = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
    return [
        *(b.make(NAMESPACES, name) for name in (*TEAMS, STANDING)),
        b.flavor("default"),
        b.priority_class("high", 100),
        b.cohort("all", {"default": {"cpu": 1}}),
        *(b.cluster_queue(team, {"default": {"cpu": 2}}, cohortName="all", preemption=preemption) for team in TEAMS),
        b.cluster_queue(STANDING, {"default": {"cpu": 2}}),
        *(b.local_queue("main", name, namespace=name) for name in (*TEAMS, STANDING)),
    ]


def standing_jobs():
    """Two run, and one waits."""
    return [b.job(f"endless-{number}", namespace=STANDING) for number in range(3)]


class Stream:
    def __init__(self, client, chance, interval, longest):
        self.flowing = asyncio.Event()
        self.open = set()  # The keys of Jobs that were stored and have not completed.
        self.completed = set()
        self.excused = set()  # These were deleted by a fault, alone or with their namespace.
        self.preempted = set()  # The keys of Workloads. Other evictions come with the faults, and show less.
        self._client = client
        self._chance = chance
        self._interval = interval
        self._longest = longest
        self._to_delete = []

    def observe(self, obj):
        if obj["kind"] == WORKLOADS.kind and dig(find_condition(obj, "Evicted"), "reason") == "Preempted":
            self.preempted.add(key_of(obj))
        if obj["kind"] != JOBS.kind or obj["metadata"]["namespace"] not in TEAMS:
            return
        self._note(key := key_of(obj))
        if is_true(obj, "Complete") and key in self.open:
            self.open.remove(key)
            self.completed.add(key)
            self._to_delete.append(key)

    def excuse(self, namespace):
        self.excused |= {key for key in self.open if key.startswith(f"{namespace}/")}
        self.open -= self.excused

    def excuse_job(self, key):
        self.excused.add(key)
        self.open.discard(key)

    async def run(self):
        for number in itertools.count():
            await self.flowing.wait()
            # A Job that is refused was never ours to lose. One that is stored without a reply shows in the watch.
            with contextlib.suppress(KubeError):
                if len(self.open) < MOST_OPEN:
                    self._note(key_of(await self._client.create(JOBS, self._job(number))))
                while len(self._to_delete) > KEPT_ENDED:
                    with contextlib.suppress(NotFound):
                        await self._client.delete(JOBS, self._to_delete[0])
                    del self._to_delete[0]
            await asyncio.sleep(self._interval)

    def _note(self, key):
        if key not in self.completed and key not in self.excused:
            self.open.add(key)

    def _job(self, number):
        chance = self._chance
        cpu, count = chance.choice([(1, 1), (2, 1), (2, 1), (1, 2)])
        job = b.job(
            f"job-{number}",
            namespace=chance.choice(TEAMS),
            cpu=cpu,
            count=count,
            seconds=round(chance.uniform(0.3, 1) * self._longest, 1),
            labels={PRIORITY_CLASS: "high"} if chance.random() < 0.35 else None,
        )
        return termination.slow_to_stop(job, round(chance.choice((0, 0.2, 0.5)) * self._longest, 1))

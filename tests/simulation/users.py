"""This module creates a seed's queues, and then acts as the users and the administrators."""

import asyncio
import contextlib
import time

from kueue.api import names
from kueue.kube.client.errors import AlreadyExists
from kueue.objects import builtin
from kueue.objects.patches import merged
from kueue.objects.times import format_time
from tests.simulation.store import PROPAGATION_POLICIES
from tests.support import builders
from tests.support.live import termination

NAMESPACE = "ns"
PRIORITIES = {"low": 0, "middle": 5, "high": 10}
FLAVORS = ("f", "g")
GRACE_PERIOD = 5
STOP_SECONDS = (0, 0, 1, 3, "inf")  # The last is killed when its grace period ends.
# Each expires within ten seconds, so that none of their timers fires while the cluster is taken to be at rest.
POLICIES = (
    {names.BACKFILL: "true"},
    {names.PROTECT_FROM_PRIORITY: "3s", names.PROTECT_FROM_RECLAIM: "5s"},
    {names.BUDGET: "cpu=1m"},
    {names.BUDGET: "cpu=1m", names.WHEN_BUDGET_SPENT: "idle-only"},
)


class Users:
    def __init__(self, store, chance, stopping_chance, *, fair):
        self._store = store
        self._chance = chance
        self._stopping_chance = stopping_chance  # It decides how Pods stop, apart from who submits what.
        self._fair = fair
        self._queues = "abc"[: chance.choice((1, 1, 2, 2, 2, 3))]
        self._flavors = FLAVORS[: chance.choice((1, 1, 1, 2))]

        self._policy = chance.choice(POLICIES) if chance.random() < 0.4 else {}
        self.have_budgets = names.BUDGET in self._policy

    def set_up(self):
        held = {"finalizers": [names.RESOURCE_IN_USE]}
        for obj in (
            builders.make(builtin.NAMESPACES, NAMESPACE),
            *(builders.priority_class(name, value) for name, value in PRIORITIES.items()),
            *(builders.flavor(name, nodeLabels={"flavor": name}) for name in self._flavors),
            *([self._cohort()] if self._chance.random() < 0.3 else ()),
            *map(self._cluster_queue, self._queues),
            *(builders.local_queue(name, name, namespace=NAMESPACE) for name in self._queues),
        ):
            obj["metadata"] |= held if obj["kind"] in ("ResourceFlavor", "ClusterQueue") else {}
            self._store.create(obj)

    async def act(self, seconds):
        """Actions come in bursts, since those that race are the ones that matter."""
        chance, others = self._chance, self._chance.sample(self._deeds(), 3)
        actions = [self._submit] * 4 + [chance.choice(others) for _ in range(chance.randint(0, 4))]
        chance.shuffle(actions)
        for action in (self._submit, *actions):
            action()
            await asyncio.sleep(chance.choice((0.05, 0.5, 2 * seconds / len(actions))) * chance.random())

    def _deeds(self):
        return [
            self._change_quota,
            self._change_cohort,
            self._move_queue,
            self._stop_queue,
            self._drain,
            self._delete_queue,
            self._move_job,
            self._delete_job,
            self._delete_workload,
            self._deactivate,
            self._change_priority,
        ]

    def _quotas(self, *, in_cohort):
        def quota():
            nominal = self._chance.randint(1, 3)
            limits = {"borrowingLimit": self._chance.randint(0, 2), "lendingLimit": self._chance.randint(0, nominal)}
            given = {name: str(limit) for name, limit in limits.items() if in_cohort and self._chance.random() < 0.25}
            return {"nominalQuota": str(nominal), **given}

        return {flavor: {"cpu": quota()} for flavor in self._flavors}

    def _cohort(self):
        return builders.cohort("left", self._quotas(in_cohort=True), parentName="right")

    def _cluster_queue(self, name):
        pick = self._chance.choice
        cohort = pick(("left", "left", "left", "right", None))
        preemption = {
            "withinClusterQueue": pick(("Never", "LowerPriority", "LowerPriority", "LowerOrNewerEqualPriority")),
            "reclaimWithinCohort": pick(("Never", "LowerPriority", "Any", "Any")),
        }
        if preemption["reclaimWithinCohort"] != "Never" and not self._fair and pick((True, False, False)):
            preemption["borrowWithinCohort"] = {"policy": "LowerPriority"}
        policy = pick((self._policy, self._policy, {}))
        strict = names.BACKFILL in policy or pick((True, False, False))
        queue = builders.cluster_queue(
            name,
            self._quotas(in_cohort=bool(cohort)),
            cohortName=cohort,
            preemption=preemption,
            queueingStrategy="StrictFIFO" if strict else "BestEffortFIFO",
        )
        return merged(queue, {"metadata": {"annotations": policy}})

    def _submit(self, name=None):
        pick = self._chance.choice
        # Later jobs tend to be the more urgent, so that they preempt.
        job = builders.job(
            name or f"job-{self._store.version}",
            pick(self._queues),
            count=pick((1, 2, 2)),
            seconds=pick((None, None, None, 1, 4)),
            labels={names.PRIORITY_CLASS: pick(list(PRIORITIES)[min(len(self._store.objects["Job"]) // 2, 1) :][:2])},
            namespace=NAMESPACE,
            suspend=True,
        )
        if self._chance.random() < (0.8 if names.BACKFILL in self._policy else 0.1):
            job["metadata"]["labels"][names.MAX_EXEC_TIME] = pick(("2", "5", "9"))
        if job["spec"]["parallelism"] > 1 and self._chance.random() < 0.15:
            job["metadata"]["annotations"] = {names.JOB_MIN_PARALLELISM: "1"}
        self._create(termination.slow_to_stop(job, self._stopping_chance.choice(STOP_SECONDS), GRACE_PERIOD))

    def _create(self, obj):
        with contextlib.suppress(AlreadyExists):
            self._store.create(obj)

    def _any(self, kind):
        return self._chance.choice(list(self._store.objects[kind]) or [None])

    def _edit(self, kind, key, patch):
        if key in self._store.objects[kind]:
            self._store.patch(kind, key, patch)

    def _maybe_later(self, action, *arguments):
        if self._chance.random() < 0.7:
            asyncio.get_running_loop().call_later(
                self._chance.choice((0.1, 3)) * self._chance.random(), action, *arguments
            )

    def _change_quota(self):
        if name := self._any("ClusterQueue"):
            quotas = self._quotas(in_cohort="cohortName" in self._store.get("ClusterQueue", name)["spec"])
            self._edit("ClusterQueue", name, {"spec": {"resourceGroups": [builders.resource_group(quotas)]}})

    def _change_cohort(self):
        if name := self._any("Cohort"):
            self._store.delete("Cohort", name)
        else:
            self._create(self._cohort())

    def _move_queue(self):
        cohort = self._chance.choice(("left", "right", "apart"))
        self._edit("ClusterQueue", self._any("ClusterQueue"), {"spec": {"cohortName": cohort}})

    def _stop_queue(self):
        key = self._any(kind := self._chance.choice(("ClusterQueue", "LocalQueue")))
        self._edit(kind, key, {"spec": {"stopPolicy": self._chance.choice(("Hold", "HoldAndDrain"))}})
        self._maybe_later(self._edit, kind, key, {"spec": {"stopPolicy": "None"}})

    def _drain(self):
        name = self._any(kind := self._chance.choice(("ClusterQueue", "ClusterQueue", "ResourceFlavor")))
        deadline = format_time(time.time() + self._chance.choice((0, 3)))
        self._edit(kind, name, {"metadata": {"annotations": {names.DRAIN_BY: deadline}}})
        self._maybe_later(self._edit, kind, name, {"metadata": {"annotations": {names.DRAIN_BY: None}}})

    def _delete_queue(self):
        if name := self._any("ClusterQueue"):
            self._store.delete("ClusterQueue", name)
            self._maybe_later(self._create, self._cluster_queue(name))

    def _move_job(self):
        """The webhook lets only a suspended one move."""
        if (key := self._any("Job")) and self._store.get("Job", key)["spec"]["suspend"]:
            self._edit("Job", key, {"metadata": {"labels": {names.QUEUE_NAME: self._chance.choice(self._queues)}}})

    def _delete_job(self):
        if key := self._any("Job"):
            self._store.delete("Job", key, propagation=self._stopping_chance.choice(PROPAGATION_POLICIES))
            self._maybe_later(self._submit, key.partition("/")[2])

    def _delete_workload(self):
        if key := self._any("Workload"):
            self._store.delete("Workload", key)

    def _deactivate(self):
        self._edit("Workload", key := self._any("Workload"), {"spec": {"active": False}})
        self._maybe_later(self._edit, "Workload", key, {"spec": {"active": True}})

    def _change_priority(self):
        labels = {names.PRIORITY_CLASS: self._chance.choice(list(PRIORITIES))}
        self._edit("Job", self._any("Job"), {"metadata": {"labels": labels}})

"""This module stands in for the cluster around an engine. It confirms admissions, and releases evicted Workloads."""

import math
from dataclasses import replace

from kueue.quantity import parse, to_amount
from kueue.scheduler import Engine
from kueue.scheduler.model.decisions import Admit, Preempt, Wait
from kueue.scheduler.model.inputs import (
    ClusterQueue,
    Cohort,
    FairSharingStrategy,
    Flavor,
    Fungibility,
    LocalQueue,
    PodSet,
    Preemption,
    PreemptionPolicy,
    Quota,
    ReservedWorkload,
    ResourceGroup,
    SchedulerOptions,
    WaitingWorkload,
)
from kueue.selectors import Placement, Selector
from tests.scheduler.support.histories import Outcome

FAIR = SchedulerOptions(fair_sharing=(FairSharingStrategy.FINAL_SHARE, FairSharingStrategy.INITIAL_SHARE))
MOST_ROUNDS = 60


class World:
    def __init__(self, engine=None):
        self.engine = engine or Engine()
        self.now = 1000.0
        self.submitted = {}  # Everything here is keyed by the Workload's name.
        self.running = {}
        self.evicted = set()
        self.preempted = []
        self.waits = []
        self.result = None

    def add_queue(self, spec):
        """Add a ClusterQueue, with a LocalQueue of the same name."""
        add_missing_flavors(self.engine, spec)
        self.engine.set_cluster_queue(spec)
        self.engine.set_local_queue(LocalQueue(f"ns/{spec.name}", spec.name))

    def submit(self, name, queue, pod_sets, priority=0, blocked=None):
        self.now += 0.001
        key = name if "/" in name else f"ns/{name}"
        local_queue = f"{key.partition('/')[0]}/{queue}"
        self.submitted[name] = WaitingWorkload(key, f"uid-{name}", local_queue, priority, self.now, pod_sets, blocked)
        self.engine.set_workload(self.submitted[name])

    def finish(self, name):
        self.engine.remove_workload(self.submitted.pop(name).key)
        self.running.pop(name, None)
        self.evicted.discard(name)

    def release(self, name):
        del self.running[name]
        self.evicted.discard(name)
        self.engine.set_workload(self.submitted[name])

    def schedule(self):
        """Decide until nothing changes, but only when the engine asks, as the manager does.

        The clock moves between cycles, so that reservations have an order.
        """
        for _ in range(10_000):
            due = self.result is None or self.result.more or (self.result.wake_at or math.inf) <= self.now
            if not due and not self.engine.has_work:
                return
            self.now += 0.0001
            self.result = self.engine.decide(self.now, max_cycles=1)
            for decision in self.result.decisions:
                self.observe(decision)
        raise AssertionError("the engine never came to rest")

    def observe(self, decision):
        match decision:
            case Admit(key):
                self.running[short(key)] = decision
                self.update_running(short(key), admitted=True)
            case Preempt(victims=victims):
                self.evicted.update(short(victim.key) for victim in victims)
                self.preempted += [(short(victim.key), victim.cause.value) for victim in victims]
            case Wait():
                self.waits.append(decision)

    def update_running(self, name, **changes):
        workload = self.engine.workloads.get(self.submitted[name].key)
        assert isinstance(workload, ReservedWorkload)
        self.engine.set_workload(replace(workload, **changes))

    def settle(self):
        for _ in range(MOST_ROUNDS):
            self.schedule()
            if not self.evicted:
                return
            for name in sorted(self.evicted):
                self.release(name)
        raise AssertionError("preemption never came to rest")

    def take_preempted(self):
        preempted, self.preempted = sorted(self.preempted), []
        return preempted

    def why(self, name):
        return self.engine.workloads.why(self.submitted[name].key)


def add_missing_flavors(engine, queue):
    listed = {name for group in queue.resource_groups for name in group.flavors}
    for name in listed - engine.queues.flavors.keys():
        engine.set_flavor(Flavor(name))


def short(key):
    return key.removeprefix("ns/")


def replay(history, world):
    """Yield the outcome of each step."""
    for name, spec in history.cohorts.items():
        world.engine.set_cohort(cohort(name, spec))
    for name, spec in history.cluster_queues.items():
        world.add_queue(cluster_queue(name, spec))
    for step in history.steps:
        if new := step.submit:
            world.submit(new.name, new.queue, (pod_set(new.requests, new.count, new.min_count),), new.priority)
        else:
            world.finish(step.finish)
        world.settle()
        running = {
            name: (min(admit.pod_sets[0].flavors.values()), admit.pod_sets[0].count)
            for name, admit in world.running.items()
        }
        yield Outcome(running, world.take_preempted())


def pod_set(requests, count=1, min_count=None, name="main", pod_spec=None, group=None):
    amounts = tuple(sorted((resource, to_amount(resource, value)) for resource, value in requests.items()))
    return PodSet(name, count, amounts, min_count, Placement.parse(pod_spec or {}), group)


def cohort(name, spec):
    return Cohort(name, spec.get("parentName"), _groups(spec), _weight(spec))


def cluster_queue(name, spec):
    preemption, fungibility = spec.get("preemption", {}), spec.get("flavorFungibility", {})
    borrowing = preemption.get("borrowWithinCohort", {})
    return ClusterQueue(
        name,
        spec.get("cohortName"),
        _groups(spec),
        Selector.parse(spec.get("namespaceSelector", {})),
        spec.get("queueingStrategy") == "StrictFIFO",
        Preemption(
            PreemptionPolicy(preemption.get("withinClusterQueue", "Never")),
            PreemptionPolicy(preemption.get("reclaimWithinCohort", "Never")),
            borrowing.get("policy") == "LowerPriority",
            borrowing.get("maxPriorityThreshold"),
        ),
        Fungibility(
            fungibility.get("whenCanBorrow") == "TryNextFlavor",
            fungibility.get("whenCanPreempt", "TryNextFlavor") == "TryNextFlavor",
            fungibility.get("preference") == "PreemptionOverBorrowing",
        ),
        _weight(spec),
        spec.get("admissionScope", {}).get("admissionMode") == "UsageBasedAdmissionFairSharing",
        spec.get("stopPolicy", "None") == "None",
    )


def with_groups(spec):
    """Spell out a spec's `quota`, in the shorthand that scenarios/README.md describes."""

    def group(flavors):
        flavors = flavors if isinstance(flavors, dict) else {"default": flavors}
        flavors = {name: each if isinstance(each, dict) else {"cpu": each} for name, each in flavors.items()}
        return {
            "coveredResources": list(next(iter(flavors.values()))),
            "flavors": [{"name": name, "resources": list(map(quota, each.items()))} for name, each in flavors.items()],
        }

    def quota(item):
        resource, amount = item
        return {"name": resource, **(amount if isinstance(amount, dict) else {"nominalQuota": amount})}

    groups = spec.get("quota", [])
    return {**spec, "resourceGroups": list(map(group, groups if isinstance(groups, list) else [groups]))}


def _weight(spec):
    return float(parse(spec.get("fairSharing", {}).get("weight", 1)))


def _groups(spec):
    return tuple(
        ResourceGroup(
            tuple(group["coveredResources"]),
            tuple(flavor["name"] for flavor in group["flavors"]),
            {
                (flavor["name"], each["name"]): _quota(each)
                for flavor in group["flavors"]
                for each in flavor["resources"]
            },
        )
        for group in spec.get("resourceGroups", ())
    )


def _quota(raw):
    fields = ("nominalQuota", "borrowingLimit", "lendingLimit")
    return Quota(*(to_amount(raw["name"], raw[field]) if field in raw else None for field in fields))

"""This module runs jobs against an engine on an exact clock.

The engine is called only when it asks to be, so a missed deadline or a missed requeue makes a test fail.
"""

import math
from dataclasses import replace

from kueue.scheduler import Engine
from kueue.scheduler.model.decisions import Admit, Evict, Preempt
from kueue.scheduler.model.inputs import LocalQueue, Quota, SchedulerOptions, WaitingWorkload
from tests.scheduler.support.naive_quota import Quotas, loads
from tests.scheduler.support.world import add_missing_flavors, cluster_queue, pod_set, short, with_groups

_OWN_FIELDS = ("drain", "budget")


def with_backfill(queue, enabled=True):
    """Return the ClusterQueue with backfill turned on, which needs StrictFIFO, or else as it is."""
    return replace(queue, strict_fifo=True, settings={"backfill": True}) if enabled else queue


def has_backfill(queue):
    return queue.settings.get("backfill", False)


def queue_of(name, spec):
    own = {field: spec[field] for field in _OWN_FIELDS if field in spec}
    return with_backfill(replace(cluster_queue(name, with_groups(spec)), **own), spec.get("backfill", False))


def cluster(options=None, **queues):
    return Timed(Engine(options or SchedulerOptions()), [queue_of(name, spec) for name, spec in queues.items()])


class Timed:
    def __init__(self, engine, queues=(), cohorts=()):
        self.engine = engine
        self.now = 0.0
        self.specs = {}
        self.jobs = {}  # This has each Workload and its true run time. Everything here is keyed by name.
        self.ends = {}
        self.starts = {}  # This has each job's latest start.
        self.admits = {}
        self.evicted = []  # (time, name, the drained object or the preemptor)
        self._wake_at = math.inf
        self._submitted = self.admissions = 0
        self._audited = None
        for cohort in cohorts:
            self.set_cohort(cohort)
        for queue in queues:
            self.set_queue(queue)
            engine.set_local_queue(LocalQueue(f"ns/{queue.name}", queue.name))

    def set_cohort(self, spec):
        self.specs[spec.name] = spec
        self.engine.set_cohort(spec)

    def set_queue(self, spec):
        add_missing_flavors(self.engine, spec)
        self.specs[spec.name] = spec
        self.engine.set_cluster_queue(spec)

    def change(self, name, **changes):
        self.set_queue(replace(self.specs[name], **changes))
        self.schedule()

    def submit(self, name, queue, size, limit=None, runs=None, priority=0):
        """`size` is CPUs or pod sets. It runs to its limit, or for ever, unless told otherwise."""
        self._submitted += 1
        pod_sets = size if isinstance(size, tuple) else (pod_set({"cpu": size}),)
        order = self.now + self._submitted / 1e6
        workload = WaitingWorkload(f"ns/{name}", name, f"ns/{queue}", priority, order, pod_sets, time_limit=limit)
        self.jobs[name] = workload, runs or limit or math.inf
        self.engine.set_workload(workload)
        self.schedule()

    def finish(self, name):
        self.ends.pop(name, None)
        self.engine.remove_workload(self.jobs.pop(name)[0].key)

    def run(self, until):
        """Return when each job last started."""
        self.schedule()
        while (following := min([self._wake_at, *self.ends.values()])) <= until and following < math.inf:
            self.now = following
            for name in [name for name, end in self.ends.items() if end <= self.now]:
                self.finish(name)
            self.schedule()
        self.now = until if until < math.inf else self.now
        return self.starts

    def schedule(self):
        for _ in range(2000):
            if not self.engine.has_work and self._wake_at > self.now:
                self.at_rest()
                return
            result = self.engine.decide(self.now, max_cycles=1, max_admissions=2)
            self._wake_at = math.inf if result.wake_at is None else result.wake_at
            for decision in result.decisions:
                self.observe(decision)
        raise AssertionError("the engine never came to rest")

    def at_rest(self):
        pass

    def observe(self, decision):
        match decision:
            case Admit(key):
                self.admissions += 1
                self.starts[short(key)], self.admits[short(key)] = self.now, decision
                self.ends[short(key)] = self.now + self.jobs[short(key)][1]
            case Evict(key, _, drained):
                self._stop(short(key), drained.name)
            case Preempt(preemptor, _, victims):
                for victim in victims:
                    self._stop(short(victim.key), short(preemptor))

    def _stop(self, name, cause):
        self.evicted.append((self.now, name, cause))
        del self.ends[name]
        self.engine.set_workload(self.jobs[name][0])

    def why(self, name):
        return self.engine.workloads.why(f"ns/{name}")

    def flavor(self, name):
        return min(self.admits[name].pod_sets[0].flavors.values())

    def running(self):
        return list(self.engine.workloads.running.values())

    def within_limits(self, emptied=()):
        """Check usage by the formulas, and not the engine's accounts. The `emptied` queues and cohorts get no quota."""
        subject = self.admissions, len(emptied)
        if subject == self._audited:
            return True
        self._audited = subject
        quotas = Quotas([_emptied(spec) if name in emptied else spec for name, spec in self.specs.items()])
        load = loads(self.running())
        for name in quotas.specs:
            for flavor_resource in {flavor_resource for _, usage in load for flavor_resource in usage}:
                limit = quotas.own(name, flavor_resource).borrowing_limit if quotas.parent(name) else 0
                if (
                    limit is not None
                    and quotas.usage(name, flavor_resource, load) > quotas.quota(name, flavor_resource) + limit
                ):
                    return False
        return True


def _emptied(spec):
    groups = tuple(replace(group, quotas=dict.fromkeys(group.quotas, Quota(0))) for group in spec.resource_groups)
    return replace(spec, resource_groups=groups)

"""This module defines the Auditor, which takes in lists and watch events and reports violations of the invariants.

There are two sorts of invariant. Those of `ever` must hold at every moment, and are checked against the history of
changes. Those of `at_rest` must hold once the manager has caught up, and are checked against the present objects.
"""

import math
from collections.abc import Iterable

from kueue.api import resources
from kueue.api.resources import CLUSTER_QUEUES, COHORTS, WORKLOADS
from kueue.audit import model
from kueue.audit.admission_history import AdmissionHistory
from kueue.audit.job_history import JobHistory
from kueue.audit.model import ManagerSettings, ObjectStore, Violation
from kueue.audit.order import ByTime, Interval, Order
from kueue.audit.owners import Owners, is_suspended, runs
from kueue.audit.pod_history import PodHistory
from kueue.audit.pods import PodCount
from kueue.audit.quota_limits import member_of
from kueue.audit.recount import Recount
from kueue.objects import Json, Resource, builtin, key_of
from kueue.objects.conditions import is_true

KINDS = (
    resources.TOPOLOGIES,
    resources.RESOURCE_FLAVORS,
    resources.ADMISSION_CHECKS,
    COHORTS,
    CLUSTER_QUEUES,
    resources.LOCAL_QUEUES,
    WORKLOADS,
    builtin.JOBS,
    builtin.PODS,
)
"""The auditor must be given these kinds. Any other kind of job may be added."""

_WORKLOADS = WORKLOADS.group, WORKLOADS.kind
_PODS = builtin.PODS.group, builtin.PODS.kind
_JOBS = builtin.JOBS.group, builtin.JOBS.kind


class Auditor:
    """The auditor keeps the objects that it is given, so they must not change afterwards.

    Times are seconds since the epoch. `lag` is the longest that a decision may take from the manager's read to its
    write. `order` puts the changes of different kinds in one sequence. By default it goes by time, and allows the
    auditor's own watches to differ by `lag` too.
    """

    def __init__(self, lag: float = 30.0, order: Order | None = None, settings: ManagerSettings | None = None) -> None:
        self._order = order or ByTime(skew=lag)
        self._lag = lag
        self._store = ObjectStore(settings or ManagerSettings())
        self._admissions = AdmissionHistory(self._store.settings)
        self._spec_histories = {
            (CLUSTER_QUEUES.group, CLUSTER_QUEUES.kind): self._admissions.queues,
            (COHORTS.group, COHORTS.kind): self._admissions.cohorts,
        }
        self._jobs = JobHistory()
        self._pods = PodHistory(self._store.settings)
        self._evictions: list[tuple[str, Interval]] = []
        self._heard: dict[model.Kind, float] = {}  # This is the position that each kind's watch has reached.

    @property
    def admissions(self) -> int:
        return len(self._admissions.seen)

    @property
    def evictions(self) -> int:
        return len(self._evictions)

    def relist(self, resource: Resource, items: Iterable[Json], at: float, version: str = "0") -> None:
        """Take a kind's first list, or a later one that makes up for lost events. `version` is the list's own."""
        kind, position = (resource.group, resource.kind), self._order.position(version, at)
        first, when = kind not in self._heard, self._order.interval(self._heard.get(kind, -math.inf), position)
        listed = {key_of(item): item for item in items}
        stored, self._heard[kind] = self._store.kinds.setdefault(kind, {}), position
        self._jobs.miss_jobs(kind, when)
        for obj in [each for key, each in stored.items() if _uid(listed.get(key)) != _uid(each)]:
            self._take(obj, when, deleted=True)
        evictions = len(self._evictions)
        admitted = [key for key, obj in listed.items() if self._take(obj, when)]
        if kind in self._spec_histories:
            self._spec_histories[kind].change({key: member_of(obj) for key, obj in listed.items()}, when)
        if kind == _WORKLOADS:
            self._jobs.miss_workloads(when)
            self._pods.miss_workloads(when)
        if first:
            del self._evictions[evictions:]
        # The order of these admissions is lost, but together they had to fit when the last of them was made.
        for key in () if first else admitted:
            self._admissions.enter(key, when)

    def observe(self, obj: Json, at: float, *, deleted: bool = False) -> None:
        """Take a watch event. Its kind must have been listed before."""
        kind, key = model.kind_of(obj), key_of(obj)
        position = self._heard[kind] = self._order.position(obj["metadata"].get("resourceVersion", ""), at)
        when = self._order.interval(position, position)
        if self._take(obj, when, deleted=deleted):
            self._admissions.enter(key, when)
        if specs := self._spec_histories.get(kind):
            others = {name: member for name, member in specs.latest.items() if name != key}
            specs.change(others if deleted else {**others, key: member_of(obj)}, when)

    def ever(self) -> list[Violation]:
        """Return each admission that exceeded the limits of its moment, and each job or Pod that ran without one.

        When changes are ordered by resourceVersion, one is judged only after the watches of all relevant kinds have
        passed it.
        """
        found = list(
            self._admissions.violations(self._order, self._lag, self._watermark(_WORKLOADS, *self._spec_histories))
        )
        for kind in self._heard:
            found += self._jobs.violations(kind, self._order, self._watermark(_WORKLOADS, kind))
        found += self._pods.violations(self._order, self._watermark(_WORKLOADS, _PODS, _JOBS), self._jobs.was_stopped)
        return found

    def at_rest(self, now: float, scrape: str = "") -> list[Violation]:
        """Return the violations in the present objects. While the manager is at work, most of these are transient."""
        pods = PodCount(self._store, now)
        recount = Recount(self._store, pods.surpluses())
        proven = [violation for violation, is_proven in recount.excess(self._lag) if is_proven]
        gauges = recount.gauges(scrape) if scrape else ()
        return [*proven, *recount.statuses(), *gauges, *pods.violations(), *Owners(self._store, pods).violations()]

    def excess(self) -> list[Violation]:
        """Return the usage above limits that may have been lowered since, which is no fault of the manager."""
        return [violation for violation, is_proven in Recount(self._store, {}).excess(self._lag) if not is_proven]

    def surplus(self, now: float) -> list[Violation]:
        """Return the Workloads whose Pods use more than their admission. `at_rest` checks that their queues pay."""
        return list(PodCount(self._store, now).beyond_admission())

    def unprompted(self, since: float, invariant: str) -> list[Violation]:
        """Report every admission and eviction after `since`. Use it for a time in which nothing should cause any."""
        admitted = [(each.subject, each.when, "admitted") for each in self._admissions.seen]
        return [
            Violation(invariant, subject, f"was {move} with no new input")
            for subject, when, move in (*admitted, *((*each, "evicted") for each in self._evictions))
            if self._order.time_of(when.end) > since
        ]

    def _watermark(self, *kinds: model.Kind) -> float:
        return self._order.watermark(self._heard.get(kind, -math.inf) for kind in kinds)

    def _take(self, obj: Json, when: Interval, *, deleted: bool = False) -> bool:
        """Record one change of an object, and return True if it is an admission."""
        kind, key = model.kind_of(obj), key_of(obj)
        stored = self._store.kinds[kind]
        old = stored.pop(key, None)
        if not deleted:
            stored[key] = obj
        if kind == _PODS:
            self._pods.follow_pod(obj, when, exists=not deleted)
        if kind != _WORKLOADS:
            if is_suspended(obj) is not None:
                self._jobs.follow_job(obj, when, running=runs(obj) and not deleted)
            return False
        self._jobs.follow_workload(obj, when, exists=not deleted)
        self._pods.follow_workload(obj, when, exists=not deleted)
        if old is not None and is_true(obj, "Evicted") and not is_true(old, "Evicted"):
            self._evictions.append((model.subject_of(obj), when))
        return self._admissions.follow(key, old, None if deleted else obj)


def _uid(obj: Json | None) -> str | None:
    return None if obj is None else str(obj["metadata"]["uid"])

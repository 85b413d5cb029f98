"""What must never happen, judged over the changes that were seen.

The changes of one kind come in their true order, so the usage at each admission is exact. The manager reads the
limits late, so an admission passes if it fits any that were in force shortly before it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import product, takewhile
from typing import NamedTuple

from kueue.api import names
from kueue.audit import model
from kueue.audit.model import Holding, ManagerSettings, Usage, Violation
from kueue.audit.order import Interval, Order
from kueue.audit.quota_limits import Breach, Member, QuotaLimits
from kueue.objects import Json, controller_of, dig, labels_of
from kueue.objects.builtin import JOBS
from kueue.objects.conditions import find_condition, is_true


class SpecHistory:
    """The specs of the ClusterQueues, or of the Cohorts, through time."""

    def __init__(self) -> None:
        self._versions: list[tuple[Interval, Mapping[str, Member]]] = []

    def change(self, members: Mapping[str, Member], when: Interval) -> None:
        if not self._versions:
            self._versions.append((when.between(-math.inf), members))
        elif members != self.latest:
            self._versions[-1][0].end = when.end
            self._versions.append((when.between(when.start), members))

    @property
    def latest(self) -> Mapping[str, Member]:
        return self._versions[-1][1] if self._versions else {}

    def near(self, when: Interval, earliest: float, latest: float) -> list[Mapping[str, Member]]:
        """The nearest come first."""
        versions = [each for each in self._versions if each[0].end >= earliest and each[0].start <= latest]
        versions.sort(key=lambda each: max(each[0].start - when.end, when.end - each[0].end))
        return [members for _, members in versions] or [{}]


class ObservedAdmission(NamedTuple):
    subject: str
    when: Interval
    queue: str
    added: Usage
    usage: Mapping[str, Usage]  # Of every queue, with this one's.
    cohort: str | None  # Its queue's, as last seen.


class AdmissionHistory:
    def __init__(self, settings: ManagerSettings) -> None:
        self.queues = SpecHistory()
        self.cohorts = SpecHistory()
        self.seen: list[ObservedAdmission] = []
        self._settings = settings
        self._holdings: dict[str, Holding] = {}
        self._slices: set[str] = set()
        self._usage: dict[str, Usage] = {}  # Each value is replaced, never changed: admissions share them.

    def follow(self, key: str, old: Json | None, new: Json | None) -> bool:
        """Whether this change is an admission."""
        before, after = self._holdings.pop(key, None), new and model.holding_of(new, self._settings)
        admits = bool(after) and _reservation(old) != _reservation(new)
        self._slices.discard(key)
        if before:
            self._usage[before.queue] = self._usage[before.queue] - before.usage
        if after and (admits or before):
            # What was given back may be in use by now. If its owner takes it again, no admission is to blame.
            held = after._replace(usage=after.usage & before.usage) if before and not admits else after
            self._holdings[key] = held
            self._usage[held.queue] = self._usage.get(held.queue, Counter()) + held.usage
            if held.builds_on:
                self._slices.add(key)
        return admits

    def enter(self, key: str, when: Interval) -> None:
        usage, holding = dict(self._usage), self._holdings[key]
        for each in self._slices:
            queue = self._holdings[each].queue
            usage[queue] = usage[queue] - model.shared_with_predecessor(each, self._holdings)
        added, cohort = model.total([key], self._holdings), _cohort(self.queues.latest, holding.queue)
        self.seen.append(ObservedAdmission(f"Workload {key}", when, holding.queue, added, usage, cohort))

    def violations(self, order: Order, lag: float, watermark: float) -> Iterator[Violation]:
        for number, admission in enumerate(takewhile(lambda each: each.when.end <= watermark, self.seen)):
            earliest, latest = order.before(admission.when.start, lag), admission.when.end + order.skew
            specs = (each.near(admission.when, earliest, latest) for each in (self.queues, self.cohorts))
            breaches = (
                _breach(admission, limits := QuotaLimits(queues, cohorts))
                and _breach(self._as_decided_under(queues, number, earliest), limits)
                for queues, cohorts in product(*specs)
            )
            if (nearest := next(breaches)) and all(breaches):
                yield Violation(
                    "limits", admission.subject, f"was admitted, and so {nearest.subject} {nearest.problem}"
                )

    def _as_decided_under(self, queues: Mapping[str, Member], number: int, earliest: float) -> ObservedAdmission:
        """A write may land late. What a queue admitted meanwhile, in another cohort, took nothing from this one."""
        admission = self.seen[number]
        usage = dict(admission.usage)
        for other in takewhile(lambda each: each.when.end >= earliest, reversed(self.seen[:number])):
            if other.queue != admission.queue and other.cohort != _cohort(queues, other.queue):
                usage[other.queue] = usage[other.queue] - other.added
        return admission._replace(usage=usage)


class JobHistory:
    """When each job was let run, and when a Workload of its had quota."""

    def __init__(self) -> None:
        self._subjects: dict[str, str] = {}
        self._running: defaultdict[model.Kind, dict[str, list[Interval]]] = defaultdict(dict)
        self._covered: defaultdict[str, dict[str, list[Interval]]] = defaultdict(dict)  # By job's UID, then Workload's.
        self._unseen: list[Interval] = []

    def follow_job(self, job: Json, when: Interval, *, running: bool) -> None:
        uid = job["metadata"]["uid"]
        self._subjects[uid] = model.subject_of(job)
        _extend(self._running[model.kind_of(job)].setdefault(uid, []), running, when.between(when.end), when.start)
        if job["kind"] == JOBS.kind and labels_of(job).get(names.QUEUE_NAME) and not controller_of(job):
            self._covered.setdefault(uid, {})  # It is the queue's, even if it never gets a Workload.

    def follow_workload(self, workload: Json, when: Interval, *, exists: bool) -> None:
        if owner := controller_of(workload):
            # A job whose Workload has finished is no longer the queue's.
            covers = is_true(workload, "Finished") or (exists and model.is_admitted(workload))
            intervals = self._covered[owner["uid"]].setdefault(workload["metadata"]["uid"], [])
            _extend(intervals, covers, when.between(when.start), when.end)

    def miss_jobs(self, kind: model.Kind, when: Interval) -> None:
        """Any job may have stopped and started again in a gap of the watch."""
        for intervals in self._running[kind].values():
            _extend(intervals, False, when, when.start)

    def miss_workloads(self, when: Interval) -> None:
        self._unseen.append(when)

    def was_stopped(self, job: Json, position: float) -> bool:
        """Return True if the job that this owner reference names had run before this position, and was stopped."""
        intervals = self._running.get(model.kind_of(job), {}).get(job["uid"], [])
        earlier = [each for each in intervals if each.start <= position]
        return bool(earlier) and earlier[-1].end < position

    def violations(self, kind: model.Kind, order: Order, watermark: float) -> Iterator[Violation]:
        for uid, intervals in self._running[kind].items():
            if uid in self._covered:
                cover = [*self._unseen, *(interval for each in self._covered[uid].values() for interval in each)]
                for interval in intervals:
                    gap = _first_gap(interval.between(interval.start, min(interval.end, watermark)), cover, order.skew)
                    if gap.end > gap.start:
                        problem = f"was let run {gap.describe()} with no admission"
                        yield Violation("pods", self._subjects[uid], problem)


def _reservation(workload: Json | None) -> tuple[str, str] | None:
    """Its time tells one from the next, even if the release between them was not seen."""
    if workload is None or not model.has_reservation(workload):
        return None
    return workload["metadata"]["uid"], dig(find_condition(workload, "QuotaReserved"), "lastTransitionTime")


def _cohort(queues: Mapping[str, Member], name: str) -> str | None:
    return queues[name].parent if name in queues else None


def _breach(admission: ObservedAdmission, limits: QuotaLimits) -> Breach | None:
    return next(
        filter(
            None,
            (limits.breach(admission.queue, flavor_resource, admission.usage) for flavor_resource in admission.added),
        ),
        None,
    )


def _extend(intervals: list[Interval], holds: bool, opened: Interval, end: float) -> None:
    """Add `opened` if the condition has begun to hold, or close the last interval at `end` if it has ceased to."""
    is_open = bool(intervals) and intervals[-1].end == math.inf
    if holds and not is_open:
        intervals.append(opened)
    elif is_open and not holds:
        intervals[-1].end = end


def _first_gap(interval: Interval, cover: list[Interval], skew: float) -> Interval:
    """The first part of it that is farther than `skew` from all of the cover. If there is none, it has no length."""
    reached = interval.start
    for each in sorted(cover, key=lambda each: each.start):
        if each.start - skew > reached:
            return interval.between(reached, min(each.start - skew, interval.end))
        reached = max(reached, each.end + skew)
    return interval.between(reached, interval.end)

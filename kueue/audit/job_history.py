"""This module checks that no job was ever unsuspended without an admitted Workload."""

import math
from collections import defaultdict
from collections.abc import Iterator

from kueue.api import names
from kueue.audit import model
from kueue.audit.model import Violation
from kueue.audit.order import Interval, Order
from kueue.objects import Json, controller_of, labels_of
from kueue.objects.builtin import JOBS
from kueue.objects.conditions import is_true


class JobHistory:
    """This records when each job was unsuspended, and when one of its Workloads was admitted."""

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
            self._covered.setdefault(uid, {})  # It needs an admission, even if it never gets a Workload.

    def follow_workload(self, workload: Json, when: Interval, *, exists: bool) -> None:
        if owner := controller_of(workload):
            # A job whose Workload has finished no longer needs an admission.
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


def _extend(intervals: list[Interval], holds: bool, opened: Interval, end: float) -> None:
    """Add `opened` if the condition has begun to hold, or close the last interval at `end` if it has ceased to."""
    is_open = bool(intervals) and intervals[-1].end == math.inf
    if holds and not is_open:
        intervals.append(opened)
    elif is_open and not holds:
        intervals[-1].end = end


def _first_gap(interval: Interval, cover: list[Interval], skew: float) -> Interval:
    """Return the first part of the interval that is over `skew` from all of `cover`. It is empty if there is none."""
    reached = interval.start
    for each in sorted(cover, key=lambda each: each.start):
        if each.start - skew > reached:
            return interval.between(reached, min(each.start - skew, interval.end))
        reached = max(reached, each.end + skew)
    return interval.between(reached, interval.end)

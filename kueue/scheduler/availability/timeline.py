"""This module walks a root cohort's usage forward in time, through the ends of running work and reserved starts."""

import math
from bisect import insort
from collections.abc import Iterable
from typing import NamedTuple

from kueue.scheduler.availability.windows import ReservedStart
from kueue.scheduler.cache.quota import UsageOverlay
from kueue.scheduler.cache.records import ClusterQueueState, RootCohort
from kueue.scheduler.model.inputs import Usage

END, START = -1, 1


class Step(NamedTuple):
    """A Workload's start or end."""

    at: float
    sign: int  # This is END or START. At one time, ends sort first.
    key: str
    queue: ClusterQueueState
    usage: Usage


def in_time_order(step: Step) -> tuple[float, int, str]:
    return step.at, step.sign, step.key


def declared_ends(root: RootCohort) -> list[Step]:
    """Return the end of each running Workload that has a time limit."""
    return [
        Step(workload.ends_by, END, workload.key, queue, workload.usage)
        for queue in root.queues
        for running in queue.running.values()
        if (workload := running.workload).ends_by is not None
    ]


class Timeline:
    def __init__(self, ends: Iterable[Step], starts: Iterable[ReservedStart]) -> None:
        # The steps are in time order. `usage` shows those before `_next`, and `gone` has their Workloads' keys.
        self.steps = list(ends)
        self._next = 0
        self.usage = UsageOverlay()
        self.gone: set[str] = set()
        for start in starts:
            self.steps.append(Step(start.at, START, start.workload.key, start.queue, start.usage))
            if start.until < math.inf:
                self.steps.append(_end_of(start))
        self.steps.sort(key=in_time_order)

    @property
    def next_at(self) -> float:
        return self.steps[self._next].at if self._next < len(self.steps) else math.inf

    def go_to(self, at: float) -> None:
        """Take every step up to and including this time. A timeline never goes back."""
        while self._next < len(self.steps) and (step := self.steps[self._next]).at <= at:
            self.usage.charge(step.queue, step.usage, step.sign)
            self.gone.add(step.key)
            self._next += 1

    def start_now(self, start: ReservedStart) -> None:
        """Add a Workload that starts at the time which has been reached."""
        self.usage.charge(start.queue, start.usage)
        if start.until < math.inf:
            insort(self.steps, _end_of(start), lo=self._next, key=in_time_order)


def _end_of(start: ReservedStart) -> Step:
    return Step(start.until, END, start.workload.key, start.queue, start.usage)

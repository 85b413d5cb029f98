"""This module provides a cluster in which new jobs keep arriving, and evicted jobs take time to stop."""

import heapq
import itertools
import math
from dataclasses import dataclass

from kueue.scheduler import Engine
from kueue.scheduler.model.decisions import Admit, Evict, Preempt, Wait
from tests.scheduler.support.timed import Timed, queue_of
from tests.scheduler.support.world import short


@dataclass
class Event:
    at: float
    kind: str  # "submitted", "started", "preempted", "drained", "finished", or the kind of reason for a wait.
    job: str
    preemptor: str | None = None


def busy_cluster(options, stop_seconds=0, cohorts=(), **queues):
    """Each victim takes `stop_seconds` longer to stop than the one before it, so they stop one by one."""
    specs = [queue_of(name, spec) for name, spec in queues.items()]
    return Busy(Engine(options), specs, cohorts, lambda stopping: stop_seconds * (stopping + 1))


class Busy(Timed):
    def __init__(self, engine, queues, cohorts, time_to_stop):
        """`time_to_stop` is given the number of victims that are already stopping."""
        super().__init__(engine, queues, cohorts)
        self.events = []
        self.submitted = {}  # Every job by name, including those that have finished.
        self.stopping = set()
        self._time_to_stop = time_to_stop
        self._agenda = []
        self._numbers = itertools.count()

    def at(self, time, action):
        heapq.heappush(self._agenda, (time, next(self._numbers), action))

    def every(self, seconds, submit):
        """Call `submit` with a new job name now, and again at this interval without end."""
        submit(f"stream-{next(self._numbers)}")
        self.at(self.now + seconds, lambda: self.every(seconds, submit))

    def run(self, until):
        while (self._agenda and self._agenda[0][0] <= until) or self._next_change() <= until:
            super().run(min(self._next_change(), self._agenda[0][0] if self._agenda else math.inf))
            if self._agenda and self._agenda[0][0] <= self.now:
                heapq.heappop(self._agenda)[2]()
                self.schedule()
        return super().run(until)

    def _next_change(self):
        return max(self.now, min([self._wake_at, *self.ends.values()]))

    def submit(self, name, *details, **named):
        self.events.append(Event(self.now, "submitted", name))
        super().submit(name, *details, **named)
        self.submitted[name] = self.jobs[name][0]

    def finish(self, name):
        self.events.append(Event(self.now, "finished", name))
        super().finish(name)

    def observe(self, decision):
        match decision:
            case Admit(key):
                self.events.append(Event(self.now, "started", short(key)))
            case Wait(key, reason):
                self.events.append(Event(self.now, reason.kind, short(key)))
            case Evict(key):
                self.events.append(Event(self.now, "drained", short(key)))
            case Preempt(preemptor, _, victims):
                self.events += [Event(self.now, "preempted", short(each.key), short(preemptor)) for each in victims]
        super().observe(decision)

    def _stop(self, name, cause):
        self.evicted.append((self.now, name, cause))
        del self.ends[name]
        self.at(self.now + self._time_to_stop(len(self.stopping)), lambda: self._release(name))
        self.stopping.add(name)

    def _release(self, name):
        self.stopping.remove(name)
        self.engine.set_workload(self.jobs[name][0])

    def times(self, kind, job):
        return [event.at for event in self.events if (event.kind, event.job) == (kind, job)]

    def victims(self):
        return [name for _, name, _ in self.evicted]

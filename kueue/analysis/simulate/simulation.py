"""This module runs one simulation of a history, and computes its statistics, such as waits and utilisation."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from kueue.analysis.bounds import Refused
from kueue.analysis.simulate.effects import PolicyEffects
from kueue.analysis.simulate.history import History
from kueue.analysis.simulate.simulated_cluster import SimulatedCluster
from kueue.analysis.simulator import Evicted, Finished, Preempted, Simulator, Started
from kueue.objects import Json
from kueue.quantity import in_units
from kueue.scheduler import render

POINTS = 120  # Each time series has this many points.
SHORTEST_RUN = 10.0  # This is the bound in bounded slowdown. Without it, the briefest jobs would dominate the mean.
MOST_PREEMPTIONS_OF_A_JOB = 1000
_REASONS_SHOWN = 3


class Span(NamedTuple):
    """An amount that was held, or a number of jobs that waited, for some time."""

    start: float
    end: float
    amount: float


@dataclass(slots=True)
class _Tally:
    """What has been counted for one ClusterQueue."""

    jobs: int = 0
    preemptions: int = 0
    lost_seconds: float = 0.0
    waits: list[float] = field(default_factory=list)
    slowdowns: list[float] = field(default_factory=list)
    waiting: list[Span] = field(default_factory=list)
    held: defaultdict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))  # By resource.


class Simulation:
    def __init__(
        self, cluster: SimulatedCluster, history: History, renamed: Mapping[str, str], stop_delay: float = 0
    ) -> None:
        self._cluster = cluster
        self._jobs = history.jobs
        self._arrivals = cluster.arrivals(history, renamed)
        self._stop_delay = stop_delay
        self._effects = PolicyEffects(cluster.engine, self._arrivals)
        self._tallies: defaultdict[str, _Tally] = defaultdict(_Tally, {name: _Tally() for name in cluster.quotas})
        self._by_user: defaultdict[str, list[float]] = defaultdict(list)
        self._waits_since = {each.key: each.queued_at for each in self._arrivals}
        self._preempted: Counter[str] = Counter()
        self._began = self._ended = self._jobs[0].submitted

    def play(self, on_finish: Callable[[], None] = lambda: None) -> Json:
        cluster, jobs = self._cluster, self._jobs
        for arrival in self._arrivals:
            self._tallies[cluster.cluster_queue_behind(arrival.local_queue)].jobs += 1
        simulator = Simulator(
            cluster.engine, self._began, lambda workload: jobs[int(workload.uid)].lasts, self._stop_delay
        )
        for event in simulator.play(self._arrivals):
            workload, tally = event.workload, self._tallies[event.workload.cluster_queue]
            if isinstance(event, Finished):
                self._finish(event, tally)
                on_finish()
            elif isinstance(event, Started):
                tally.waiting.append(Span(self._waits_since.pop(workload.key), event.at, 1))
                self._effects.start(event)
            else:
                self._stop(event, tally)
        self._ended = max(self._ended, jobs[-1].submitted)
        return self._report()

    def _finish(self, event: Finished, tally: _Tally) -> None:
        job = self._jobs[int(event.workload.uid)]
        wait = event.workload.reserved_at - job.submitted
        slowdown = max(1.0, (wait + job.lasts) / max(job.lasts, SHORTEST_RUN))
        tally.waits.append(wait)
        tally.slowdowns.append(slowdown)
        if job.user:
            self._by_user[job.user].append(slowdown)
        self._release(event, event.at, tally)

    def _stop(self, event: Preempted | Evicted, tally: _Tally) -> None:
        key, stopped = event.workload.key, event.at + self._stop_delay
        tally.preemptions += isinstance(event, Preempted)
        self._effects.stop(event)
        tally.lost_seconds += stopped - event.workload.reserved_at
        self._waits_since[key] = stopped
        self._release(event, stopped, tally)
        self._preempted[key] += 1
        if self._preempted[key] > MOST_PREEMPTIONS_OF_A_JOB + len(self._jobs):
            raise Refused(f"the jobs of ClusterQueue {event.workload.cluster_queue} are preempted without end")

    def _release(self, event: Finished | Preempted | Evicted, at: float, tally: _Tally) -> None:
        self._effects.release(event.workload, at)
        self._ended = max(self._ended, at)
        for (_, resource), amount in event.workload.usage.items():
            tally.held[resource].append(Span(event.workload.reserved_at, at, amount))

    def _report(self) -> Json:
        cluster, tallies = self._cluster, list(self._tallies.values())
        stuck = [Span(since, self._ended, 1.0) for since in self._waits_since.values()]
        waits = sorted(wait for each in tallies for wait in each.waits)
        in_use = {
            resource: self._over_time((span for each in tallies for span in each.held.get(resource, ())), capacity)
            for resource, capacity in cluster.capacity.items()
            if capacity
        }
        return {
            "name": cluster.name,
            "seconds": self._ended - self._began,
            **self._summary(tallies, cluster.capacity),
            "fairness": {
                "clusterQueues": jain_index(each.slowdowns for each in tallies),
                "users": jain_index(self._by_user.values()),
            },
            "clusterQueues": [
                {"name": name, **self._summary([tally], cluster.quotas.get(name, {}))}
                for name, tally in self._tallies.items()
            ],
            "waitPercentiles": [_percentile(waits, share) for share in range(101)] if waits else [],
            "overTime": {
                "waiting": self._over_time([*stuck, *(span for each in tallies for span in each.waiting)], 1),
                "utilisation": in_use,
            },
            **self._effects.report(),
            "notes": [*cluster.notes, *self._effects.notes(self._began, self._ended), *self._why_stuck()],
        }

    def _summary(self, tallies: Sequence[_Tally], quota: Mapping[str, int]) -> Json:
        waits = sorted(wait for each in tallies for wait in each.waits)
        jobs, span = sum(each.jobs for each in tallies), self._ended - self._began
        held = {
            resource: math.fsum(
                (to - at) * amount for each in tallies for at, to, amount in each.held.get(resource, ())
            )
            for resource in quota
        }
        spread = {"median": 50, "p95": 95, "max": 100}
        return {
            "jobs": jobs,
            "neverStarted": jobs - len(waits),
            "waitSeconds": {"mean": statistics.fmean(waits) if waits else None}
            | {name: _percentile(waits, share) if waits else None for name, share in spread.items()},
            "slowdown": statistics.fmean(each for tally in tallies for each in tally.slowdowns) if waits else None,
            "preemptions": sum(each.preemptions for each in tallies),
            "lostSeconds": sum(each.lost_seconds for each in tallies),
            "resourceSeconds": {resource: in_units(resource, total) for resource, total in held.items()},
            "utilisation": {name: held[name] / (quota[name] * span) if quota[name] * span else None for name in quota},
        }

    def _over_time(self, spans: Iterable[Span], whole: float) -> list[float]:
        """Return the mean level in each of POINTS equal intervals, as a share of `whole`."""
        step = (self._ended - self._began) / POINTS or 1
        changes = [0.0] * (POINTS + 2)
        for begins, ends, amount in spans:
            for at, change in ((begins, amount), (ends, -amount)):
                index, within = divmod((at - self._began) / step, 1)
                changes[int(index)] += change * (1 - within)
                changes[int(index) + 1] += change * within
        return [max(0.0, round(level / whole, 4)) for level in accumulate(changes[:POINTS])]

    def _why_stuck(self) -> list[str]:
        engine = self._cluster.engine
        found = Counter(
            (workload.local_queue, render(reason))
            for key, workload in list(engine.workloads.waiting.items())
            if (reason := engine.workloads.why(key))
        )
        return [
            f"{count:,} in {queue} never started: {why}" for (queue, why), count in found.most_common(_REASONS_SHOWN)
        ]


def jain_index(groups: Iterable[Sequence[float]]) -> float | None:
    """Return Jain's fairness index of the groups' means, or None if there are fewer than two groups.

    It is 1 if the means are equal, and falls to 1/n if one group has it all.
    """
    means = [statistics.fmean(group) for group in groups if group]
    return sum(means) ** 2 / (len(means) * sum(mean**2 for mean in means)) if len(means) > 1 else None


def _percentile(ordered: Sequence[float], share: int) -> float:
    return ordered[max(0, math.ceil(len(ordered) * share / 100) - 1)]

"""This module sets up simulations of how a cluster state would develop if no new Workload arrived."""

import math
import random
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from kueue.analysis.forecast.run_times import Basis, Estimate, RunTimes
from kueue.analysis.simulator import Simulator
from kueue.lifecycle import workload as w
from kueue.lifecycle.workload import Workload
from kueue.objects.meta import is_deleting
from kueue.scheduler import Engine, WaitingWorkload
from kueue.state.cluster import ClusterState


class _Running(NamedTuple):
    elapsed: float
    again: WaitingWorkload | None  # How it would wait after an eviction. None if it would not come back.
    stopped_by: float | None  # When its Pods will have gone, if it is evicted and they are stopping.


class Scenarios:
    """This holds what all the simulations of one cluster state share, such as each Workload's estimate.

    `proposed` has the Workloads that a plan has added to the engine, and that are not stored in the cluster.
    """

    def __init__(
        self, state: ClusterState, run_times: RunTimes, now: float, proposed: Mapping[str, Workload] | None = None
    ) -> None:
        self._state = state
        self._run_times = run_times
        self._now = now
        self._estimates = {key: run_times.of(workload) for key, workload in (proposed or {}).items()}
        self._running: dict[str, _Running] = {}
        for key in sorted(state.engine.workloads.running):
            if workload := state.workload(key):
                self._note_running(workload)

    def _note_running(self, workload: Workload) -> None:
        state, key, now = self._state, workload.key, self._now
        estimate = self._run_times.of(workload)
        # How long similar jobs ran says nothing about Pods that a job has left behind at its end.
        has_ended = workload.holds_for(w.PODS_OUTLIVE_JOB) == w.JOB_ENDED
        self._estimates[key] = Estimate(Basis.UNKNOWN) if has_ended and estimate.basis is Basis.SIMILAR else estimate
        comes_back = workload.active and not (is_deleting(workload.obj) or workload.holds(w.PODS_OUTLIVE_JOB))
        is_evicted = state.engine.workloads.running[key].evicted
        self._running[key] = _Running(
            elapsed=max(0.0, now - workload.since(w.ADMITTED)) if workload.admitted else 0.0,
            again=state.translator.waiting(workload, key) if comes_back else None,
            stopped_by=state.charged_pods(workload, now).stopped_by if is_evicted else None,
        )

    def estimate(self, key: str) -> Estimate:
        if key not in self._estimates:
            workload = self._state.workload(key)
            self._estimates[key] = self._run_times.of(workload) if workload else Estimate(Basis.UNKNOWN)
        return self._estimates[key]

    @property
    def is_random(self) -> bool:
        """This is true if another simulation could go differently from those so far."""
        return any(each.seconds[0] != each.seconds[-1] for each in self._estimates.values())

    def simulator(self, engine: Engine, rng: random.Random | None) -> Simulator:
        """Return a simulator for the state's engine, or for a copy. Without `rng`, each job takes its median time."""
        resampled = cache(lambda estimate: estimate.resampled(rng) if rng else estimate)
        simulator = Simulator(
            engine, self._now, lambda waiting: resampled(self.estimate(waiting.key)).remaining(0, rng)
        )
        for key in sorted(engine.workloads.running):
            reserved = engine.workloads.running[key]
            if (running := self._running.get(key)) is None:
                simulator.adopt(reserved, math.inf, None)
            else:
                ends_at = self._now + self.estimate(key).remaining(running.elapsed, rng)
                simulator.adopt(reserved, ends_at, running.again, running.stopped_by)
        return simulator

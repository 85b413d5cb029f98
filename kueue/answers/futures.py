"""Possible futures of a picture, if nothing new arrives."""

import math
import random
from collections.abc import Mapping
from functools import cache

from kueue.answers.playback import Playback
from kueue.answers.run_times import Basis, Estimate, RunTimes
from kueue.cluster.picture import Picture
from kueue.lifecycle import workload as w
from kueue.lifecycle.workload import Workload
from kueue.scheduler.engine import Engine
from kueue.scheduler.facts import Waiting


class Futures:
    """`proposed` are Workloads that the engine has and the cluster does not."""

    def __init__(
        self, picture: Picture, run_times: RunTimes, now: float, proposed: Mapping[str, Workload] | None = None
    ) -> None:
        self._picture = picture
        self._run_times = run_times
        self._now = now
        self._estimates = {key: run_times.of(workload) for key, workload in (proposed or {}).items()}
        self._running: dict[str, tuple[float, Waiting | None]] = {}  # How long each has run, and how it would wait.
        for key in sorted(picture.engine.running):
            if workload := picture.workload(key):
                self._estimates[key] = run_times.of(workload)
                elapsed = max(0.0, now - workload.since(w.ADMITTED)) if workload.admitted else 0.0
                self._running[key] = elapsed, picture.workload_facts.waiting(workload, key)

    def estimate(self, key: str) -> Estimate:
        if key not in self._estimates:
            workload = self._picture.workload(key)
            self._estimates[key] = self._run_times.of(workload) if workload else Estimate(Basis.UNKNOWN)
        return self._estimates[key]

    @property
    def drew_lots(self) -> bool:
        """Whether another playback could go differently from those so far."""
        return any(each.seconds[0] != each.seconds[-1] for each in self._estimates.values())

    def playback(self, engine: Engine, chance: random.Random | None) -> Playback:
        """`engine` is the picture's or a copy of it. With no `chance`, each job takes its median time."""
        resampled = cache(lambda estimate: estimate.resampled(chance) if chance else estimate)
        playback = Playback(engine, self._now, lambda fact: resampled(self.estimate(fact.key)).remaining(0, chance))
        for key in sorted(engine.running):
            elapsed, again = self._running.get(key, (0.0, None))
            remaining = self.estimate(key).remaining(elapsed, chance) if again else math.inf
            playback.adopt(engine.running[key].fact, self._now + remaining, again)
        return playback

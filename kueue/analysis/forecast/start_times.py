"""When each waiting Workload will start: the spread of several playbacks, each with its own draw of run times."""

import math
import pickle
import random
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache

from kueue.analysis.bounds import Deadline
from kueue.analysis.forecast.run_times import Basis, RunTimes
from kueue.analysis.forecast.scenarios import Scenarios
from kueue.analysis.simulator import Finished, Simulator, Started
from kueue.objects import Json, split_key
from kueue.objects.times import format_time
from kueue.scheduler import BudgetShortage, BudgetSpent, BudgetUncounted, DrainPlugin, Engine, Reason
from kueue.state.cluster import ClusterState

SECONDS = 4.0
PATIENCE = 3  # On a starved machine it reaches less far, rather than time out.
FEWEST_SIMULATIONS = 5
MOST_SIMULATIONS = 19  # One more outcome falls between the second least and second greatest of 19 in 16 cases of 20.

NO_RUN_TIMES = "NoRunTimes"
NOT_BY_WAITING = "NotByWaiting"
TOO_FAR_BACK = "TooFarBack"


@dataclass(frozen=True, slots=True)
class Forecast:
    """The times are infinite where they are unknown."""

    expected: float = math.inf
    earliest: float = math.inf
    latest: float = math.inf
    basis: frozenset[Basis] = frozenset()  # Of the run times in its cohort tree that it rests on.
    unknown: str = ""  # Why there is no expected time.

    def to_json(self) -> Json:
        if self.unknown:
            return {"unknown": self.unknown}
        times = {"expected": self.expected, "earliest": self.earliest, "latest": self.latest}
        return {**{name: format_time(at) for name, at in times.items() if at < math.inf}, "basis": sorted(self.basis)}


@dataclass(slots=True)
class _SimulatedStarts:
    """One playback."""

    starts: dict[str, float] = field(default_factory=dict)
    bases: dict[str, frozenset[Basis]] = field(default_factory=dict)
    cut_short: bool = False


def forecast(state: ClusterState, run_times: RunTimes, now: float, seconds: float = SECONDS) -> dict[str, Forecast]:
    """By the key of each Workload that waits. Only the picture's clock is moved."""
    engine, deadline = state.engine, Deadline(seconds, PATIENCE)
    engine.advance(now)
    scenarios, frozen = Scenarios(state, run_times, now), pickle.dumps(engine, pickle.HIGHEST_PROTOCOL)
    outcomes: list[_SimulatedStarts] = []
    share, most_starts = deadline.left / (FEWEST_SIMULATIONS if run_times.vary else 1), len(engine.workloads.waiting)
    while not outcomes or (scenarios.is_random and _affords_another(len(outcomes), deadline)):
        # The first sets how far they all go.
        allowance = Deadline(math.inf if outcomes else share, PATIENCE)
        simulator = scenarios.simulator(pickle.loads(frozen), random.Random(len(outcomes)))
        outcomes.append(_play(simulator, scenarios, most_starts, allowance))
        most_starts = len(outcomes[0].starts) if outcomes[0].cut_short else most_starts
    obstacles = _Obstacles(engine, any(each.cut_short for each in outcomes))
    return {key: _summary(key, outcomes, now) or obstacles.of(key) for key in engine.workloads.waiting}


def by_local_queue(state: ClusterState, forecasts: dict[str, Forecast]) -> dict[str, list[Json]]:
    """The soonest first."""
    items = defaultdict(list)
    for key, each in sorted(forecasts.items(), key=lambda item: (item[1].expected, item[0])):
        items[state.engine.workloads.waiting[key].local_queue].append({"name": split_key(key)[1], **each.to_json()})
    return items


def _affords_another(done: int, deadline: Deadline) -> bool:
    return done < FEWEST_SIMULATIONS or (done < MOST_SIMULATIONS and deadline.left > 0)


def _play(simulator: Simulator, scenarios: Scenarios, most_starts: int, deadline: Deadline) -> _SimulatedStarts:
    engine, outcome, began = simulator.engine, _SimulatedStarts(), simulator.now
    waiting = set(engine.workloads.waiting)
    root_of = cache(engine.queues.root_of)
    ended: defaultdict[object, frozenset[Basis]] = defaultdict(frozenset)
    endless = Counter(
        root_of(each.cluster_queue) for key, each in engine.workloads.running.items() if _is_endless(scenarios, key)
    )
    for event in simulator.play():
        key, root = event.workload.key, root_of(event.workload.cluster_queue)
        if _is_endless(scenarios, key):
            endless[root] += 1 if isinstance(event, Started) else -1
        if isinstance(event, Finished):
            ended[root] |= {scenarios.estimate(key).basis}
        elif isinstance(event, Started) and key in waiting and key not in outcome.starts:
            outcome.starts[key] = event.at
            in_the_way = event.at > began and endless[root] > _is_endless(scenarios, key)
            outcome.bases[key] = ended[root] | {Basis.UNKNOWN} if in_the_way else ended[root]
            if len(outcome.starts) >= most_starts or deadline.left < 0:
                outcome.cut_short = len(outcome.starts) < len(waiting)
                break
    return outcome


def _is_endless(scenarios: Scenarios, key: str) -> bool:
    return scenarios.estimate(key).basis is Basis.UNKNOWN


def _summary(key: str, outcomes: list[_SimulatedStarts], now: float) -> Forecast | None:
    times = sorted(each.starts.get(key, math.inf) for each in outcomes)
    if (expected := statistics.median_low(times)) == math.inf:
        return None
    basis = frozenset[Basis]().union(*(each.bases.get(key, ()) for each in outcomes))
    outliers = int(len(times) == MOST_SIMULATIONS)
    # A job whose run time is unknown is played as endless, and may as well end at once.
    return Forecast(expected, now if Basis.UNKNOWN in basis else times[outliers], times[-1 - outliers], basis)


class _Obstacles:
    """Why a Workload did not start in the playbacks."""

    def __init__(self, engine: Engine, cut_short: bool) -> None:
        self._engine = engine
        self._otherwise = Forecast(unknown=TOO_FAR_BACK if cut_short else NO_RUN_TIMES)
        self._never = Forecast(unknown=NOT_BY_WAITING)
        self._has_drains = bool(engine.plugin(DrainPlugin).all_drains())
        self._stuck: dict[object, bool] = {}

    def of(self, key: str) -> Forecast:
        engine, workload = self._engine, self._engine.workloads.waiting[key]
        equivalence_class = engine.workloads.equivalence_class(key)
        if equivalence_class is None and not _ends_by_waiting(engine.workloads.why(key)):
            return self._never
        # Finding the reason costs a search for victims, so it is done once for each class, and only under a drain.
        if (kind := equivalence_class or key) not in self._stuck:
            drained = self._has_drains and (reason := engine.workloads.why(key)) and reason.kind == "Draining"
            self._stuck[kind] = bool(drained) or engine.workloads.never_fits(workload) is not None
        return self._never if self._stuck[kind] else self._otherwise


def _ends_by_waiting(reason: Reason | None) -> bool:
    """Return True if a budget holds the Workload back, and a renewal or a count can release it."""
    if isinstance(reason, BudgetSpent):
        return reason.shortage is not BudgetShortage.TOO_SMALL
    return isinstance(reason, BudgetUncounted)

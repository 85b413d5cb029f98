"""What the future asks of work that starts now.

Room shrinks at only two kinds of moment: a drain's deadline, and a reserved start. Each is a horizon, with the usage
that the tree will have then if all work runs to its limit. A Workload must fit at every horizon that it could outlast.
"""

import math
from bisect import insort
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kueue.scheduler import drains
from kueue.scheduler.facts import Pair, Usage, Waiting
from kueue.scheduler.quota import Account, Sketch
from kueue.scheduler.reasons import Draining, KeptForHead, Obstacle
from kueue.scheduler.records import Closure, Horizon, Queue, Reservation, Tree
from kueue.scheduler.victims import Target, permits


class Step(NamedTuple):
    at: float
    sign: int  # Ends sort before starts.
    key: str
    queue: Queue
    usage: Usage


class Timeline:
    """Walks a tree's usage forward through the ends of running work and the given reservations."""

    def __init__(self, endings: Sequence[Step], reservations: Iterable[Reservation]) -> None:
        self.usage = Sketch()
        self.gone: set[str] = set()
        self.steps = list(endings)
        for each in reservations:
            self.steps.append(Step(each.at, 1, each.fact.key, each.queue, each.usage))
            if each.until < math.inf:
                self.steps.append(Step(each.until, -1, each.fact.key, each.queue, each.usage))
        self.steps.sort(key=lambda step: step[:3])
        self._next = 0

    def go_to(self, at: float) -> None:
        while self._next < len(self.steps) and (step := self.steps[self._next]).at <= at:
            self.usage.charge(step.queue, step.usage, step.sign)
            self.gone.add(step.key)
            self._next += 1

    @property
    def next_at(self) -> float:
        return self.steps[self._next].at if self._next < len(self.steps) else math.inf

    def begin(self, each: Reservation) -> None:
        """Add one that starts at the time which has been reached."""
        self.usage.charge(each.queue, each.usage)
        if each.until < math.inf:
            end = Step(each.until, -1, each.fact.key, each.queue, each.usage)
            insort(self.steps, end, lo=self._next, key=lambda step: step[:3])


def endings(tree: Tree) -> list[Step]:
    return [
        Step(fact.ends_by, -1, fact.key, queue, fact.usage)
        for queue in tree.queues
        for running in queue.running.values()
        if (fact := running.fact).ends_by is not None
    ]


def standing(queue: Queue) -> Reservation | None:
    """A queue's reservation, if its Workload still waits there and asks the same."""
    if (reservation := queue.reservation) is None or not queue.active:
        return None
    entry, fact = queue.line.entries.get(reservation.fact.key), reservation.fact
    if entry is None or entry.lane is None or queue.line.is_idle_only(entry):
        return None
    return reservation if (entry.fact.pod_sets, entry.fact.time_limit) == (fact.pod_sets, fact.time_limit) else None


def firm(tree: Tree) -> list[Reservation]:
    return [each for each in map(standing, tree.backfillers) if each is not None and each.firm]


def horizons(tree: Tree) -> list[Horizon]:
    if tree.horizons is None:
        causes: list[tuple[float, Reservation | Closure]] = [
            (each.at, each) for each in map(standing, tree.backfillers) if each is not None
        ]
        causes += {each.drained.by: (each.drained.by, each) for each in tree.drains if each.node}.values()
        timeline = Timeline(endings(tree) if causes else (), firm(tree))
        tree.horizons = [_horizon(tree, timeline, *cause) for cause in sorted(causes, key=lambda cause: cause[0])]
    return tree.horizons


def _horizon(tree: Tree, timeline: Timeline, at: float, cause: Reservation | Closure) -> Horizon:
    timeline.go_to(at)
    usage = Sketch(timeline.usage)
    if isinstance(cause, Reservation) and not cause.firm:
        usage.charge(cause.queue, cause.usage)
        for queue, key in cause.awaits:
            if key in queue.running and queue.running[key].fact.ends_by is None:
                usage.charge(queue, queue.running[key].fact.usage, -1)
    drains.withhold(usage, (each for each in tree.drains if each.drained.by <= at))
    return Horizon(at, usage, cause)


@dataclass(slots=True)
class Limits:
    """The horizons that bind one Workload."""

    queue: Queue
    closures: list[Closure]
    horizons: list[Horizon] = field(default_factory=list)
    yielding: list[Horizon] = field(default_factory=list)  # Those of them that leave it its own nominal quota.

    def rule_out(self, flavor: str) -> Obstacle | None:
        for closure in self.closures:
            if drains.covers(closure, self.queue, flavor):
                return Draining(flavor, closure.drained)
        return None

    def obstacle(self, pair: Pair, amount: int, targets: Sequence[Target] = ()) -> Obstacle | None:
        account = self.queue.account(pair)
        for horizon in self.horizons:
            if amount and amount > self._room(horizon, pair, account, targets):
                cause = horizon.cause
                if isinstance(cause, Closure):
                    return Draining(pair[0], cause.drained)
                return KeptForHead(*pair, cause.fact.key, cause.start)
        return None

    def allow(self, usage: Usage, targets: Sequence[Target] = ()) -> bool:
        return not any(self.obstacle(pair, amount, targets) for pair, amount in usage.items())

    def beside(self, key: str, queue: Queue, usage: Usage, ends_by: float) -> "Limits":
        """Return the limits as they would be if this other Workload started first."""
        result = Limits(self.queue, self.closures)
        for horizon in self.horizons:
            after = Horizon(horizon.at, Sketch(horizon.usage), horizon.cause)
            is_counted = isinstance(horizon.cause, Reservation) and horizon.cause.fact.key == key
            if horizon.is_outlasted_by(ends_by) and not is_counted:
                after.usage.charge(queue, usage)
            result.horizons.append(after)
            if horizon in self.yielding:
                result.yielding.append(after)
        return result

    def _room(self, horizon: Horizon, pair: Pair, account: Account, targets: Sequence[Target]) -> int:
        usage = horizon.usage
        if lasting := [target for target in targets if horizon.is_outlasted_by(target.fact.ends_by)]:
            usage = Sketch(usage)
            for target in lasting:
                usage.charge(target.queue, {pair: target.fact.usage.get(pair, 0)}, -1)
        on_its_nodes = isinstance(horizon.cause, Reservation) and pair[0] in horizon.cause.placed_in
        room = 0 if on_its_nodes else usage.available(account)
        return max(room, account.nominal - usage.used(account)) if horizon in self.yielding else room


def limits(
    queue: Queue, fact: Waiting, start: float, behind: bool = False, until: float | None = None
) -> Limits | None:
    """None if nothing binds it. Its own queue's reservation binds only work that is `behind` the head."""
    tree, end = queue.tree, start + length(fact) if until is None else until
    found = Limits(queue, [each for each in tree.drains if each.drained.by < end])
    waived = [each for each in firm(tree) if not binds(each, queue, fact, start, behind)]
    for horizon in horizons(tree):
        cause = horizon.cause
        if horizon.at >= end:
            break
        if isinstance(cause, Reservation) and not binds(cause, queue, fact, start, behind):
            continue
        found.horizons.append(_without(horizon, waived))
        if isinstance(cause, Reservation) and _yields_nominal(cause, queue, fact):
            found.yielding.append(found.horizons[-1])
    return found if found.closures or found.horizons else None


def length(fact: Waiting) -> float:
    return math.inf if fact.time_limit is None else fact.time_limit


def binds(reservation: Reservation, queue: Queue, fact: Waiting, start: float, behind: bool = False) -> bool:
    if reservation.queue is queue:
        return behind and reservation.fact.key != fact.key
    if not reservation.firm or (reservation.borrows and fact.priority > reservation.fact.priority):
        return False
    # A head that is due may be a little late, and must not wait for those that were to follow it.
    own = standing(queue)
    return not (own and own.firm and own.fact.key == fact.key and own.at <= start and own.at < reservation.at)


def _yields_nominal(reservation: Reservation, queue: Queue, fact: Waiting) -> bool:
    if reservation.queue is queue:
        return False
    reclaims = reservation.borrows and permits(queue.spec.preemption.reclaim, fact, reservation.fact)
    return reclaims or fact.priority > reservation.fact.priority


def _without(horizon: Horizon, reservations: list[Reservation]) -> Horizon:
    if not (counted := [each for each in reservations if each.at <= horizon.at < each.until]):
        return horizon
    usage = Sketch(horizon.usage)
    for each in counted:
        usage.charge(each.queue, each.usage, -1)
    return Horizon(horizon.at, usage, horizon.cause)


def deadline(queue: Queue, fact: Waiting, usage: Usage, now: float, behind: bool) -> float | None:
    """The reserved start by which a Workload must have ended, if only its time limit lets it start now."""
    ahead = [each for each in horizons(queue.tree) if each.at >= now + length(fact)]
    for horizon in ahead:
        binding = isinstance(horizon.cause, Reservation) and binds(horizon.cause, queue, fact, now, behind)
        if binding and not Limits(queue, [], [horizon]).allow(usage):
            return horizon.at
    return None

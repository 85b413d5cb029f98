"""Gives the head of each queue with backfill a reserved start.

A reservation stands for as long as it is feasible, and is moved only to an earlier time that harms no other.
What it asks of other work is in `future`, and the starts that it allows are made in `gaps`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from kueue.scheduler import drains, future
from kueue.scheduler.declared_time import declared_costs
from kueue.scheduler.facts import Reserved, Usage
from kueue.scheduler.future import Limits, Step, Timeline
from kueue.scheduler.hopeless import has_room_for
from kueue.scheduler.line import Entry
from kueue.scheduler.nomination import Nomination
from kueue.scheduler.quota import Sketch
from kueue.scheduler.reasons import NoFit, Reason, StartReserved
from kueue.scheduler.records import Horizon, Queue, Reservation, Tree
from kueue.scheduler.state import State
from kueue.scheduler.victims import Scene

MOST_RESERVATIONS = 16  # In one tree. Further queues wait as plain StrictFIFO ones, until their heads rank higher.
MOST_SEARCHES = 8  # For a Workload that can start at some time, when those before it cannot.
LOOK_AHEAD = 1000  # Different Workloads down a line. Twins count once.
_TRIES_IN_A_ROW = 16  # Of times at which there seems to be room. After these the search takes ever longer strides.


def revise(state: State, tree: Tree) -> bool:
    """For a tree at rest. Says whether what binds other queues has changed."""
    before = {queue: queue.reservation for queue in tree.backfillers}
    for queue in tree.backfillers:
        _set(queue, future.standing(queue))
    if waiting := [queue for queue in tree.backfillers if queue.active and queue.line.ready.workloads]:
        endings = sorted(future.endings(tree), key=lambda step: step[:3])
        waiting.sort(key=_precedence)
        for queue in waiting[:MOST_RESERVATIONS]:
            _set(queue, _first_reservation(state, queue, endings))
        for queue in waiting[MOST_RESERVATIONS:]:
            _set(queue, None)
    changed = [queue for queue, old in before.items() if _promised(old) != _promised(queue.reservation)]
    state.changed_queues.update(queue.name for queue in changed)
    return any(each and each.firm for queue in changed for each in (before[queue], queue.reservation))


def with_start(queue: Queue, entry: Entry, reason: Reason) -> Reason:
    """Adds the reserved start, if it has one, to a head's want of quota."""
    held = future.standing(queue)
    if isinstance(reason, NoFit) and held is not None and held.firm and held.fact.key == entry.fact.key:
        return StartReserved(reason, held.at)
    return reason


def _precedence(queue: Queue) -> tuple[object, ...]:
    """Promises are checked in the order of their starts, so that a delay is passed on and never back."""
    held = queue.reservation
    return held.at if held and held.firm else math.inf, queue.line.ready.fronts[0][1]


def _promised(reservation: Reservation | None) -> tuple[object, ...]:
    if reservation is None:
        return ()
    return reservation.fact.key, reservation.start, reservation.usage, reservation.budget_may_run_out


def _set(queue: Queue, reservation: Reservation | None) -> None:
    if queue.reservation != reservation:
        queue.reservation, queue.tree.horizons = reservation, None


def _first_reservation(state: State, queue: Queue, endings: Sequence[Step]) -> Reservation | None:
    """For the first in line that can start at some time. Nothing can delay those that cannot."""
    hopeful = (
        entry for entry in queue.line.fronts(queue.line.ready, LOOK_AHEAD) if is_hopeful(entry, queue, state.now)
    )
    for entry in islice(hopeful, MOST_SEARCHES):
        if found := _Search(state, entry, queue).run(endings):
            if found.firm and not budget_lasts(state, found):
                return replace(found, firm=False, budget_may_run_out=True)
            return found
    return None


def budget_lasts(state: State, reservation: Reservation, extra: Reserved | None = None) -> bool:
    """Return True if the Workload stays within its budgets until its reserved start, even if `extra` starts now."""
    fact, queue = reservation.fact, reservation.queue
    for meter in state.meters.of(fact.local_queue, queue.name):
        costs = declared_costs(queue.line.entries[fact.key].shape, fact.time_limit)
        pays_for_extra = extra is not None and meter.owner in (extra.local_queue, extra.cluster_queue)
        if not meter.will_cover(costs, state.now, max(reservation.at, state.now), extra if pays_for_extra else None):
            return False
    return True


def is_hopeful(entry: Entry, queue: Queue, now: float) -> bool:
    closures = [each for each in queue.tree.drains if each.drained.by < now + future.length(entry.fact)]
    least = dict(entry.shape.least)
    for resource, amount in least.items():
        flavors = queue.spec.resource_groups[queue.group_of[resource]].flavors if resource in queue.group_of else None
        if flavors is not None and not any(
            amount <= queue.account((flavor, resource)).ceiling
            and not any(drains.covers(each, queue, flavor) for each in closures)
            for flavor in flavors
        ):
            return False
    return True


class _Search:
    """For one Workload's earliest start."""

    def __init__(self, state: State, entry: Entry, queue: Queue) -> None:
        self._state = state
        self._entry = entry
        self._queue = queue
        self._least = dict(entry.shape.least)
        self._others = [each for each in future.firm(queue.tree) if future.binds(each, queue, entry.fact, -math.inf)]
        held = queue.reservation
        self._promise = held if held and held.firm and held.fact.key == entry.fact.key else None

    def run(self, endings: Sequence[Step]) -> Reservation | None:
        return self._by_limits(endings) or self._open_ended(endings)

    def _by_limits(self, endings: Sequence[Step]) -> Reservation | None:
        timeline, promise = Timeline(endings, self._others), self._promise
        for at in self._times(timeline, promise.at if promise else None):
            if promise and at == promise.at and self._still_holds(promise, timeline):
                return promise
            if (at > -math.inf or not promise) and (head := self._try(timeline, at)):
                borrows = not timeline.usage.within_quota(self._queue, head.assignment.usage)
                # One that fits now waits for something other than quota, such as a preemptor's hold.
                is_firm = at > -math.inf and not (borrows and not promise and self._has_seniors(head.assignment.usage))
                return self._reservation(head, at, is_firm, borrows)
        return None

    def _open_ended(self, endings: Sequence[Step]) -> Reservation | None:
        """Work with no limit is in the way. It may end at any moment, and then nothing else should be."""
        queues = self._queue.tree.queues
        endless = [
            Step(-math.inf, -1, fact.key, queue, fact.usage)
            for queue in queues
            for running in queue.running.values()
            if (fact := running.fact).ends_by is None
        ]
        timeline = Timeline([*endless, *endings], ())
        for at in self._times(timeline, None):
            if head := self._try(timeline, at, alone=True):
                timeline.go_to(math.inf)
                awaits = tuple(self._indispensable(endless, timeline.usage, head.assignment.usage))
                return self._reservation(head, at, False, False, awaits)
        return None

    def _indispensable(self, endless: list[Step], idle: Sketch, wanted: Usage) -> Iterator[tuple[Queue, str]]:
        for step in endless:
            idle.charge(step.queue, step.usage)
            if not idle.fits(self._queue, wanted):
                yield step.queue, step.key
            idle.charge(step.queue, step.usage, -1)

    def _times(self, timeline: Timeline, promised: float | None) -> Iterator[float]:
        """Moves the timeline to each time that is worth a try. The present is minus infinity."""
        times = {-math.inf, *(step.at for step in timeline.steps if step.sign < 0)}
        ordered = sorted(times if promised is None else times | {promised})
        tries = skip = 0
        for at in ordered:
            timeline.go_to(at)
            if at == promised or at == ordered[-1]:
                yield at
            elif skip:
                skip -= 1
            elif has_room_for(self._least, self._queue, timeline.usage):
                yield at
                tries += 1
                skip = 2 ** (tries - _TRIES_IN_A_ROW) if tries >= _TRIES_IN_A_ROW else 0

    def _try(self, timeline: Timeline, at: float, alone: bool = False) -> Nomination | None:
        scene = Scene(self._state.locals, timeline.usage, timeline.gone, now=max(at, self._state.now))
        limits = self._limits(timeline, at, with_later=not alone)
        head = self._state.nominator.fit(scene, self._entry, self._queue, limits)
        return head if head.viable else None

    def _still_holds(self, promise: Reservation, timeline: Timeline) -> bool:
        if promise.placed_in:
            return self._try(timeline, promise.at, alone=True) is not None
        limits = self._limits(timeline, promise.at, with_later=False)
        drained = any(limits.rule_out(flavor) for flavor, _ in promise.usage)
        return not drained and timeline.usage.fits(self._queue, promise.usage) and limits.allow(promise.usage)

    def _limits(self, timeline: Timeline, at: float, with_later: bool) -> Limits:
        """The drains and the reservations that it would meet if it started at this time."""
        queue, fact = self._queue, self._entry.fact
        end = max(at, self._state.now) + future.length(fact)
        limits = Limits(queue, [each for each in queue.tree.drains if each.drained.by < end])
        if passed := [each for each in limits.closures if each.node and each.drained.by <= at]:
            usage = Sketch(timeline.usage)
            drains.withhold(usage, passed)
            limits.horizons.append(Horizon(at, usage, passed[0]))
        if self._others or limits.closures:
            ahead = future.limits(queue, fact, -math.inf, until=end)
            limits.horizons += [
                horizon
                for horizon in (ahead.horizons if ahead else ())
                if horizon.at > at and (with_later or not isinstance(horizon.cause, Reservation))
            ]
        return limits

    def _has_seniors(self, usage: Usage) -> bool:
        """Head after head could reserve all that a cohort lends. So older work that has no reservations goes first."""
        for other in self._queue.tree.queues:
            if other.active and not other.spec.backfill and not other.accounts.keys().isdisjoint(usage):
                for shelf in (other.line.ready, other.line.parked):
                    for entry in other.line.fronts(shelf, MOST_SEARCHES):
                        if entry.rank < self._entry.rank and is_hopeful(entry, other, self._state.now):
                            return True
        return False

    def _reservation(
        self, head: Nomination, at: float, is_firm: bool, borrows: bool, awaits: tuple[tuple[Queue, str], ...] = ()
    ) -> Reservation:
        placed_in = frozenset(ask.flavor.name for ask in head.asks)
        return Reservation(
            self._entry.fact, self._queue, head.assignment.usage, at, is_firm, borrows, placed_in, awaits
        )

"""Keeps backfill from holding up the jobs that wait next behind a reserved head.

Without this, work that just fits around the head would put off the second large job. The followers are pencilled in
as StrictFIFO would start them. They are promised nothing, and bind only their own queue.
"""

import math

from kueue.scheduler import future
from kueue.scheduler.backfill import is_hopeful
from kueue.scheduler.future import Timeline
from kueue.scheduler.hopeless import has_room_for
from kueue.scheduler.line import Entry
from kueue.scheduler.quota import Sketch
from kueue.scheduler.records import Horizon, Reservation
from kueue.scheduler.state import State
from kueue.scheduler.victims import Scene

MOST_FOLLOWERS = 3
_MOST_FAILED_TRIES = 16


def pencil_in(state: State, head: Reservation) -> list[tuple[Entry, Horizon]]:
    """The first followers, as far as their starts can be foreseen."""
    queue, found = head.queue, list[tuple[Entry, Horizon]]()
    timeline = Timeline(future.endings(queue.tree), future.firm(queue.tree))
    at, failures = max(head.at, state.now), 0
    for entry in queue.line.fronts(queue.line.ready, 1 + MOST_FOLLOWERS):
        if entry.fact.key == head.fact.key or not is_hopeful(entry, queue, state.now):
            continue
        least = dict(entry.shape.least)
        while True:
            timeline.go_to(at)
            if has_room_for(least, queue, timeline.usage):
                scene = Scene(state.locals, timeline.usage, timeline.gone, now=at)
                if (fit := state.nominator.fit(scene, entry, queue, None)).viable:
                    break
                failures += 1
            at = timeline.next_at
            if at == math.inf or failures > _MOST_FAILED_TRIES:
                return found
        pencilled = Reservation(entry.fact, queue, fit.assignment.usage, at, firm=False)
        timeline.begin(pencilled)
        found.append((entry, Horizon(at, Sketch(timeline.usage), pencilled)))
    return found

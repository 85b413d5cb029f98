"""Trying changes on an engine, and taking them back. A copy for each trial would cost as much as the whole backlog."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from kueue.answers.bounds import Budget
from kueue.cluster.picture import Picture
from kueue.scheduler import facts
from kueue.scheduler.decisions import Admit, Evict, Preempt
from kueue.scheduler.engine import Engine
from kueue.scheduler.victims import Scene

Fact = facts.Workload | facts.ClusterQueue | facts.LocalQueue | facts.Cohort | facts.Flavor


@dataclass(frozen=True, slots=True)
class Change:
    description: str  # An imperative, in lower case.
    facts: tuple[Fact, ...]


@contextlib.contextmanager
def applied(engine: Engine, changes: Sequence[Change]) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        undo.callback(engine.advance, engine.now)
        for fact in (fact for change in changes for fact in change.facts):
            undo.callback(_state(engine, fact))
        engine.settle()
        engine.advance(engine.now)  # Budgets are read again only then.
        yield


class Shelving:
    """Who is ready and who is parked. That decides who is first offered new room, so each trial starts alike."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._ready = {
            name: [rank[3] for _, rank in queue.line.ready.fronts] if queue.line.parked.workloads else None
            for name, queue in engine.forest.queues.items()
        }

    def restore(self) -> None:
        self._engine.settle()
        for name, queue in self._engine.forest.queues.items():
            line, ready = queue.line, self._ready.get(name)
            if ready is None:
                line.wake_all()
            else:
                line.park_all()
            for lane in filter(None, (line.entries[key].lane for key in ready or () if key in line.entries)):
                line.move(lane, line.ready)
            queue.tree.contenders[name] = queue

    def wake_all(self) -> None:
        """A change of several steps is made one step at a time, so it cannot count on a head start."""
        for queue in self._engine.forest.queues.values():
            queue.line.wake_all()
            queue.tree.contenders[queue.name] = queue


def victims_of_start(picture: Picture, key: str, now: float, budget: Budget) -> int | None:
    """Schedule until the Workload gets quota, and say how many it preempted. None if it does not."""
    engine, victims = picture.engine, 0
    with contextlib.ExitStack() as undo:
        while engine.has_work and budget.left > 0 and _has_a_chance(engine, key):
            for decision in engine.decide(now, max_cycles=1).decisions:
                if isinstance(decision, Admit):
                    undo.callback(picture.restate, decision.key)
                elif isinstance(decision, Preempt):
                    undo.callback(_forget_claim, engine, decision)
                    victims += len(decision.victims) if decision.preemptor == key else 0
                    for victim in decision.victims:
                        undo.callback(_evict(picture, victim.key))
                elif isinstance(decision, Evict):
                    undo.callback(_evict(picture, decision.key))
            if key in engine.running:
                return victims
    return None


def _has_a_chance(engine: Engine, key: str) -> bool:
    """A trial is given up once the Workload cannot start even as the head, rather than try the whole backlog."""
    entry = engine.waiting.get(key)
    queue = engine.locals[entry.fact.local_queue].queue if entry else None
    if entry is None or entry.lane is None or queue is None or not queue.active:
        return False
    return engine.nominator.nominate(Scene(engine.locals, now=engine.now), entry, queue).viable


def _evict(picture: Picture, key: str) -> Callable[[], None]:
    """The victim stops at once, and waits again. Returns what undoes it."""
    engine, workload = picture.engine, picture.workload(key)
    running = engine.running[key]
    running.struck_by = None  # A trial must not count towards a circle of preemptions.
    before = replace(running.fact, evicted=False, preemptor_uid=None)
    if workload is None:
        engine.remove_workload(key)
    else:
        engine.set_workload(picture.workload_facts.waiting(workload, key))
    return partial(engine.set_workload, before)


def _forget_claim(engine: Engine, preemption: Preempt) -> None:
    queue = engine.forest.queues[preemption.cluster_queue]
    queue.tree.end_hold(preemption.preemptor)
    queue.line.sticky = None


def _state(engine: Engine, fact: Fact) -> Callable[[], None]:
    """Returns what undoes it."""
    before: Callable[[], None]
    match fact:
        case facts.ClusterQueue(name):
            before = partial(engine.set_cluster_queue, engine.forest.queues[name].spec)
            engine.set_cluster_queue(fact)
        case facts.Cohort(name):
            before = partial(engine.set_cohort, engine.forest.branches[name].spec)
            engine.set_cohort(fact)
        case facts.LocalQueue(key):
            stored = engine.locals[key].fact
            before = partial(engine.set_local_queue, stored) if stored else partial(engine.remove_local_queue, key)
            engine.set_local_queue(fact)
        case facts.Flavor(name):
            flavor = engine.flavors.get(name)
            before = partial(engine.set_flavor, flavor) if flavor else partial(engine.remove_flavor, name)
            engine.set_flavor(fact)
        case _:
            known = engine.workload(fact.key)
            before = partial(engine.set_workload, known) if known else partial(engine.remove_workload, fact.key)
            engine.set_workload(fact)
    return before

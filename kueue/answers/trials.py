"""Trying changes on an engine, and taking them back. A copy for each trial would cost as much as the whole backlog."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from kueue.answers.bounds import Budget
from kueue.scheduler import facts
from kueue.scheduler.decisions import Admit, Preempt
from kueue.scheduler.engine import Engine

Fact = facts.Workload | facts.ClusterQueue | facts.LocalQueue | facts.Cohort | facts.Flavor
_CYCLES_AT_A_TIME = 8


@dataclass(frozen=True, slots=True)
class Change:
    description: str  # An imperative, in lower case.
    facts: tuple[Fact, ...]


@contextlib.contextmanager
def applied(engine: Engine, changes: Sequence[Change]) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for fact in (fact for change in changes for fact in change.facts):
            undo.callback(_state(engine, fact))
        engine.settle()
        yield


def victims_of_start(engine: Engine, key: str, now: float, budget: Budget) -> int | None:
    """Schedule until the Workload gets quota, or preempts for it. How many it preempts, or None if it still waits."""
    waiting, running = engine.waiting.copy(), {key: each.fact for key, each in engine.running.items()}
    with contextlib.ExitStack() as undo:
        while engine.has_work and budget.left > 0:
            victims = None
            for decision in engine.decide(now, _CYCLES_AT_A_TIME).decisions:
                if isinstance(decision, Admit):
                    undo.callback(engine.set_workload, waiting[decision.key].fact)
                    victims = 0 if decision.key == key else victims
                elif isinstance(decision, Preempt):
                    for victim in running.keys() & {victim.key for victim in decision.victims}:
                        undo.callback(engine.set_workload, running[victim])
                    undo.callback(_forget_claim, engine, decision)
                    victims = len(decision.victims) if decision.preemptor == key else victims
            if victims is not None:
                return victims
    return None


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

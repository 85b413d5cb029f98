"""The drains that an engine knows of, and whom each would evict."""

from collections.abc import Iterator

from kueue.scheduler.engine import Engine
from kueue.scheduler.facts import Drain, Reserved
from kueue.scheduler.reasons import Drained


def all_drains(engine: Engine) -> list[tuple[Drained, Drain]]:
    """The soonest first."""
    forest = engine.forest
    found = [
        *((Drained("Cohort", name, it.by), it) for name, each in forest.branches.items() if (it := each.spec.drain)),
        *(
            (Drained("ClusterQueue", name, it.by), it)
            for name, each in forest.queues.items()
            if (it := each.spec.drain)
        ),
        *((Drained("ResourceFlavor", name, it.by), it) for name, each in engine.flavors.items() if (it := each.drain)),
    ]
    return sorted(found, key=lambda each: (each[0].by, each[0].kind, each[0].name))


def doomed(engine: Engine) -> Iterator[tuple[Reserved, Drained]]:
    """Those that a drain will evict unless they end sooner than they have declared."""
    for drained, drain in all_drains(engine):
        for fact in engine.on_drained(drained.kind, drained.name) if drain.evicts else ():
            if not fact.evicted and (fact.ends_by is None or fact.ends_by > drain.by):
                yield fact, drained

"""The drains that an engine knows of, and whom each would evict."""

from collections.abc import Iterator

from kueue.scheduler import Drained, DrainPlugin, Engine, ReservedWorkload


def due_for_eviction(engine: Engine) -> Iterator[tuple[ReservedWorkload, Drained]]:
    """Those that a drain will evict unless they end sooner than they have declared."""
    for drained, drain in engine.plugin(DrainPlugin).all_drains():
        for workload in engine.plugin(DrainPlugin).must_stop_for(drained.kind, drained.name) if drain.evicts else ():
            if not workload.evicted and (workload.ends_by is None or workload.ends_by > drain.by):
                yield workload, drained

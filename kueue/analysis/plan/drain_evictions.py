"""This module finds the running Workloads that drains will evict."""

from collections.abc import Iterator

from kueue.scheduler import Drained, DrainPlugin, Engine, ReservedWorkload


def due_for_eviction(engine: Engine) -> Iterator[tuple[ReservedWorkload, Drained]]:
    """Yield each Workload that a drain will evict unless it ends sooner than it has declared, with that drain."""
    for drained, drain in engine.plugin(DrainPlugin).all_drains():
        for workload in engine.plugin(DrainPlugin).must_stop_for(drained.kind, drained.name) if drain.evicts else ():
            if not workload.evicted and (workload.ends_by is None or workload.ends_by > drain.by):
                yield workload, drained

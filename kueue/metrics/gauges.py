"""The queues' gauges, read from the picture at each scrape.

The picture may change between two samples, so each queue's figures are all taken before its first.
"""

import math
from collections.abc import Callable, Iterator

from kueue.lifecycle.queues import ClusterQueue
from kueue.metrics import queues as m
from kueue.metrics.exposition import Sample
from kueue.objects import Json, split_key
from kueue.scheduler import INFINITE_SHARE, AdmissionFairSharingPlugin, WorkloadCounts
from kueue.state.cluster import ClusterState


def samples(
    state: ClusterState, reports_local_queue: Callable[[str], bool], *, resources: bool, standby: bool = False
) -> Iterator[Sample]:
    for name in list(state.cluster_queues):
        if name in state.cluster_queues:
            yield from list(_cluster_queue(state, name, standby))
        if resources:
            yield from list(_resources(state, name))
    for name in state.engine.queues.cohort_names():
        yield from _cohort(state, name)
    for key in list(state.local_queues):
        if reports_local_queue(key):
            yield from list(_local_queue(state, key, standby))


def _cluster_queue(state: ClusterState, name: str, standby: bool) -> Iterator[Sample]:
    figures, health = state.engine.queues.cluster_queue(name), state.cluster_queue_health(name)
    cohorts, counts = figures.cohorts or ("",), figures.counts
    status = "active" if health and health.active else "pending"
    status = "terminating" if ClusterQueue(state.cluster_queues[name]).is_deleted else status
    for each in ("pending", "active", "terminating"):
        yield m.STATUS, (name, each), int(each == status)
    yield m.INFO, (name, cohorts[0], cohorts[-1]), 1
    for status, count in _pending(counts, state.cluster_queues[name], standby):
        yield m.PENDING, (name, status), count
    yield m.RESERVING, (name,), counts.reserving
    yield m.RUNNING, (name,), counts.admitted
    finished = state.finished_by_local_queue
    yield m.KEPT, (name,), sum(len(finished[key]) for key in state.local_queues_by_cluster_queue[name])
    yield m.SHARE, (name, cohorts[0]), _share(figures.weighted_share)


def _resources(state: ClusterState, name: str) -> Iterator[Sample]:
    figures, quotas = state.engine.queues.cluster_queue(name), state.engine.queues.quotas(name)
    cohort = figures.cohorts[0] if figures.cohorts else ""
    for pair, quota in quotas.items():
        labels, resource = (cohort, name, *pair), pair[1]
        yield m.NOMINAL_QUOTA, labels, _units(resource, quota.nominal)
        yield m.BORROWING_LIMIT, labels, _units(resource, quota.borrowing_limit)
        yield m.LENDING_LIMIT, labels, _units(resource, quota.lending_limit)
    for pair in dict.fromkeys((*quotas, *figures.reserved)):
        yield m.RESERVATION, (cohort, name, *pair), _units(pair[1], figures.reserved.get(pair, 0))
        yield m.USAGE, (cohort, name, *pair), _units(pair[1], figures.admitted.get(pair, 0))
    # Only what the queue covers: anyone may ask for a resource of any name, and each would be a new series.
    for resource in dict.fromkeys(resource for _, resource in quotas):
        yield m.REQUESTED, (name, resource), _units(resource, figures.pending_requests.get(resource, 0))


def _cohort(state: ClusterState, name: str) -> Iterator[Sample]:
    figures = state.engine.queues.cohort(name)
    if figures is None:
        return
    yield m.COHORT_INFO, (name, figures.parent or "", figures.root), 1
    yield m.COHORT_RUNNING, (name,), figures.admitted_workloads
    yield m.COHORT_SHARE, (name,), _share(figures.weighted_share)
    for pair in dict.fromkeys((*figures.quota, *figures.reserved)):
        yield m.COHORT_QUOTA, (name, *pair), _units(pair[1], figures.quota.get(pair, 0))
        yield m.COHORT_RESERVATION, (name, *pair), _units(pair[1], figures.reserved.get(pair, 0))


def _local_queue(state: ClusterState, key: str, standby: bool) -> Iterator[Sample]:
    queue, behind = split_key(key)[::-1], state.cluster_queue_behind(key) or ""
    figures, active = state.engine.queues.local_queue(key), str(state.local_queue_health(key).active)
    for status in ("True", "False", "Unknown"):
        yield m.LOCAL_STATUS, (*queue, status), int(status == active)
    for status, count in _pending(figures.counts, state.cluster_queues.get(behind), standby):
        yield m.LOCAL_PENDING, (*queue, status), count
    yield m.LOCAL_RESERVING, queue, figures.counts.reserving
    yield m.LOCAL_RUNNING, queue, figures.counts.admitted
    yield m.LOCAL_KEPT, queue, len(state.finished_by_local_queue[key])
    yield m.LOCAL_FAIR_USAGE, (*queue, behind), state.engine.plugin(AdmissionFairSharingPlugin).usage(key)
    for pair in dict.fromkeys((*state.engine.queues.quotas(behind), *figures.reserved)):
        yield m.LOCAL_RESERVATION, (*queue, *pair), _units(pair[1], figures.reserved.get(pair, 0))
        yield m.LOCAL_USAGE, (*queue, *pair), _units(pair[1], figures.admitted.get(pair, 0))


def _pending(counts: WorkloadCounts, cluster_queue: Json | None, standby: bool) -> tuple[tuple[str, int], ...]:
    """A standby tries nothing, so it counts as a leader at rest does: only StrictFIFO leaves waiting work unparked."""
    parks_all = standby and not (cluster_queue and ClusterQueue(cluster_queue).strict_fifo)
    ready = 0 if parks_all else counts.active
    return ("active", ready), ("inadmissible", counts.pending - ready)


def _units(resource: str, amount: int | None) -> float:
    """Cores, bytes or devices. None is no limit."""
    if amount is None:
        return math.inf
    return amount / 1000 if resource == "cpu" else amount


def _share(weighted_share: int) -> float:
    return math.nan if weighted_share == INFINITE_SHARE else weighted_share

"""The queues' gauges, read from the picture at each scrape.

The picture may change between two samples, so each queue's figures are all taken before its first.
"""

import math
from collections.abc import Callable, Iterator

from kueue.cluster.picture import Picture
from kueue.metrics import queues as m
from kueue.metrics.exposition import Sample
from kueue.objects import Json, dig, split_key
from kueue.objects.meta import is_deleting
from kueue.scheduler.figures import Counts
from kueue.scheduler.quota import INFINITE_SHARE


def samples(
    picture: Picture, reports_local_queue: Callable[[str], bool], *, resources: bool, standby: bool = False
) -> Iterator[Sample]:
    for name in list(picture.cluster_queues):
        if name in picture.cluster_queues:
            yield from list(_cluster_queue(picture, name, standby))
        if resources:
            yield from list(_resources(picture, name))
    for name in picture.engine.cohort_names():
        yield from _cohort(picture, name)
    for key in list(picture.local_queues):
        if reports_local_queue(key):
            yield from list(_local_queue(picture, key, standby))


def _cluster_queue(picture: Picture, name: str, standby: bool) -> Iterator[Sample]:
    figures, health = picture.engine.cluster_queue(name), picture.cluster_queue_health(name)
    cohorts, counts = figures.cohorts or ("",), figures.counts
    state = "active" if health and health.active else "pending"
    state = "terminating" if is_deleting(picture.cluster_queues[name]) else state
    for each in ("pending", "active", "terminating"):
        yield m.STATUS, (name, each), int(each == state)
    yield m.INFO, (name, cohorts[0], cohorts[-1]), 1
    for status, count in _pending(counts, picture.cluster_queues[name], standby):
        yield m.PENDING, (name, status), count
    yield m.RESERVING, (name,), counts.reserving
    yield m.RUNNING, (name,), counts.admitted
    finished = picture.finished_by_local_queue
    yield m.KEPT, (name,), sum(len(finished[key]) for key in picture.local_queues_by_cluster_queue[name])
    yield m.SHARE, (name, cohorts[0]), _share(figures.weighted_share)


def _resources(picture: Picture, name: str) -> Iterator[Sample]:
    figures, quotas = picture.engine.cluster_queue(name), picture.engine.quotas(name)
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


def _cohort(picture: Picture, name: str) -> Iterator[Sample]:
    figures = picture.engine.cohort(name)
    if figures is None:
        return
    yield m.COHORT_INFO, (name, figures.parent or "", figures.root), 1
    yield m.COHORT_RUNNING, (name,), figures.admitted_workloads
    yield m.COHORT_SHARE, (name,), _share(figures.weighted_share)
    for pair in dict.fromkeys((*figures.quota, *figures.reserved)):
        yield m.COHORT_QUOTA, (name, *pair), _units(pair[1], figures.quota.get(pair, 0))
        yield m.COHORT_RESERVATION, (name, *pair), _units(pair[1], figures.reserved.get(pair, 0))


def _local_queue(picture: Picture, key: str, standby: bool) -> Iterator[Sample]:
    queue, behind = split_key(key)[::-1], picture.cluster_queue_behind(key) or ""
    figures, active = picture.engine.local_queue(key), str(picture.local_queue_health(key).active)
    for status in ("True", "False", "Unknown"):
        yield m.LOCAL_STATUS, (*queue, status), int(status == active)
    for status, count in _pending(figures.counts, picture.cluster_queues.get(behind), standby):
        yield m.LOCAL_PENDING, (*queue, status), count
    yield m.LOCAL_RESERVING, queue, figures.counts.reserving
    yield m.LOCAL_RUNNING, queue, figures.counts.admitted
    yield m.LOCAL_KEPT, queue, len(picture.finished_by_local_queue[key])
    yield m.LOCAL_FAIR_USAGE, (*queue, behind), figures.fair_usage
    for pair in dict.fromkeys((*picture.engine.quotas(behind), *figures.reserved)):
        yield m.LOCAL_RESERVATION, (*queue, *pair), _units(pair[1], figures.reserved.get(pair, 0))
        yield m.LOCAL_USAGE, (*queue, *pair), _units(pair[1], figures.admitted.get(pair, 0))


def _pending(counts: Counts, cluster_queue: Json | None, standby: bool) -> tuple[tuple[str, int], ...]:
    """A standby tries nothing, so it counts as a leader at rest does: only StrictFIFO leaves waiting work unparked."""
    parks_all = standby and dig(cluster_queue, "spec", "queueingStrategy") != "StrictFIFO"
    ready = 0 if parks_all else counts.ready
    return ("active", ready), ("inadmissible", counts.pending - ready)


def _units(resource: str, amount: int | None) -> float:
    """Cores, bytes or devices. None is no limit."""
    if amount is None:
        return math.inf
    return amount / 1000 if resource == "cpu" else amount


def _share(weighted_share: int) -> float:
    return math.nan if weighted_share == INFINITE_SHARE else weighted_share

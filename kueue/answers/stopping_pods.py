"""What `explain` and `top` say about Pods that have been told to stop and still hold quota."""

from collections.abc import Iterable, Iterator

from kueue.answers.words import count
from kueue.cluster.picture import Picture
from kueue.lifecycle.charged_pods import ChargedPods
from kueue.objects.times import format_time
from kueue.scheduler.facts import Reserved, Waiting


def of_workload(pods: ChargedPods) -> Iterator[str]:
    if stopping := len(pods.stopping):
        until = "" if pods.stopped_by is None else f" They should be gone by {format_time(pods.stopped_by)}."
        yield f"Quota is still charged for {count(stopping, 'stopping Pod')}.{until}"


def in_the_way(picture: Picture, waiting: Waiting, now: float) -> Iterator[str]:
    """Only a total is given, because the Pods may be those of other namespaces."""
    queue = picture.engine.locals[waiting.local_queue].queue
    if queue is not None and (stopping := _count(picture, (each.fact for each in queue.tree.evicted.values()), now)):
        where = "its ClusterQueue" if len(queue.tree.queues) == 1 else "its cohort"
        yield f"Quota in {where} is still charged for {count(stopping, 'stopping Pod')} of evicted or deleted jobs."


def count_in(picture: Picture, local_queue: str, now: float) -> int:
    reserved = picture.engine.reserved_in(picture.cluster_queue_behind(local_queue) or "")
    return _count(picture, (each for each in reserved if each.evicted and each.local_queue == local_queue), now)


def _count(picture: Picture, evicted: Iterable[Reserved], now: float) -> int:
    workloads = filter(None, (picture.workload(each.key) for each in evicted))
    return len({pod.key for workload in workloads for pod in picture.charged_pods(workload, now).stopping})

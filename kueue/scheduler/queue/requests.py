"""This module sums up what a list of pod sets asks for, once for all the Workloads that have that list."""

from collections.abc import Iterable

from kueue.scheduler.model.inputs import PODS, PodSet, Requests

_ONE_UNIT = ((0,),)


class WorkloadRequest:
    __slots__ = ("asks_for_topology", "fewest_pods", "least", "members", "pod_sets", "total", "units")

    def __init__(self, pod_sets: tuple[PodSet, ...]) -> None:
        self.pod_sets = pod_sets
        # This counts the Workloads of one pending queue that share it. It is the only field that changes.
        self.members = 0
        # Each unit has the indexes of pod sets that must get the same flavors.
        self.units = _units(pod_sets)
        self.asks_for_topology = any(pod_set.topology for pod_set in pod_sets)
        self.total = _sum(pod_sets)
        # Even the smallest admission needs one flavor with room for this many Pods, and this much of each resource.
        self.fewest_pods = max(map(fewest, pod_sets), default=0)
        self.least = self.total
        if len(pod_sets) != 1 or pod_sets[0].min_count is not None:
            smallest = (totals(pod_set, fewest(pod_set), with_pods=False).items() for pod_set in pod_sets)
            # Sorting puts each resource's largest amount last, and that is the one that the dict keeps.
            self.least = tuple(dict(sorted(amount for amounts in smallest for amount in amounts)).items())


def least_of(requests: Iterable[WorkloadRequest], bound: dict[str, int] | None = None) -> dict[str, int]:
    """Return the least that every one of the requests needs of some one flavor, and no more than `bound`."""
    for request in requests:
        least = dict(request.least)
        least[PODS] = request.fewest_pods
        bound = least if bound is None else {name: min(bound[name], least[name]) for name in bound if name in least}
    return bound or {}


def totals(pod_set: PodSet, count: int, with_pods: bool) -> dict[str, int]:
    """Return what this many of the pod set's Pods request. `with_pods` adds the count, as the resource `pods`."""
    amounts = {}
    for resource, amount in pod_set.requests:
        amounts[resource] = amount * count
    if with_pods:
        amounts[PODS] = count
    return amounts


def fewest(pod_set: PodSet) -> int:
    """Return the fewest Pods with which the pod set can be admitted."""
    return pod_set.count if pod_set.min_count is None else min(pod_set.min_count, pod_set.count)


def _units(pod_sets: tuple[PodSet, ...]) -> tuple[tuple[int, ...], ...]:
    if len(pod_sets) == 1:
        return _ONE_UNIT
    units: dict[str | int, list[int]] = {}
    for index, pod_set in enumerate(pod_sets):
        units.setdefault(index if pod_set.group is None else pod_set.group, []).append(index)
    return tuple(map(tuple, units.values()))


def _sum(pod_sets: tuple[PodSet, ...]) -> Requests:
    if len(pod_sets) == 1 and pod_sets[0].count == 1:
        return pod_sets[0].requests
    total: dict[str, int] = {}
    for pod_set in pod_sets:
        for resource, amount in pod_set.requests:
            total[resource] = total.get(resource, 0) + amount * pod_set.count
    return tuple(total.items())

"""What a list of pod sets asks for, worked out once for all the Workloads that share it."""

from collections import Counter

from kueue.scheduler.facts import PodSet, Requests

PODS = "pods"


class Shape:
    __slots__ = ("members", "pod_sets", "total", "units")

    def __init__(self, pod_sets: tuple[PodSet, ...]) -> None:
        self.pod_sets = pod_sets
        self.members = 0
        self.total = _sum(pod_sets, smallest=False)
        units: dict[str | int, list[int]] = {}
        for index, pod_set in enumerate(pod_sets):
            units.setdefault(index if pod_set.group is None else pod_set.group, []).append(index)
        self.units = tuple(map(tuple, units.values()))  # Indexes of the pod sets that get their flavors together.

    def floor(self) -> dict[str, int]:
        """For each resource, an amount that some one flavor must have room for, however small the admission."""
        floor: dict[str, int] = {}
        for unit in self.units:
            for resource, amount in _sum(tuple(self.pod_sets[index] for index in unit), smallest=True):
                floor[resource] = max(amount, floor.get(resource, 0))
        return floor


def totals(pod_set: PodSet, count: int, with_pods: bool) -> dict[str, int]:
    amounts = {resource: amount * count for resource, amount in pod_set.requests}
    if with_pods:
        amounts[PODS] = count
    return amounts


def fewest(pod_set: PodSet) -> int:
    return pod_set.count if pod_set.min_count is None else min(pod_set.min_count, pod_set.count)


def _sum(pod_sets: tuple[PodSet, ...], smallest: bool) -> Requests:
    total: Counter[str] = Counter()
    for pod_set in pod_sets:
        total.update(totals(pod_set, fewest(pod_set) if smallest else pod_set.count, with_pods=smallest))
    return tuple(total.items())

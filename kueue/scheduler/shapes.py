"""What a list of pod sets asks for, worked out once for all the Workloads that share it."""

from collections.abc import Iterable

from kueue.scheduler.assignment import Assignment
from kueue.scheduler.facts import PodSet, Requests

PODS = "pods"
_ONE_UNIT = ((0,),)


class Shape:
    __slots__ = ("fewest_pods", "last_fit", "least", "located", "members", "pod_sets", "total", "units")

    def __init__(self, pod_sets: tuple[PodSet, ...]) -> None:
        self.pod_sets = pod_sets
        self.members = 0
        self.last_fit: Assignment | None = None  # Its first choice of flavors, which the next member tries unscanned.
        self.units = _units(pod_sets)  # Indexes of the pod sets that get their flavors together.
        self.located = any(pod_set.topology for pod_set in pod_sets)
        self.total = _sum(pod_sets)
        # However small the admission, some one flavor must have room for this much of each resource.
        self.fewest_pods = max(map(fewest, pod_sets), default=0)
        self.least = self.total
        if len(pod_sets) != 1 or pod_sets[0].min_count is not None:
            smallest = (totals(pod_set, fewest(pod_set), with_pods=False).items() for pod_set in pod_sets)
            self.least = tuple(dict(sorted(pair for pairs in smallest for pair in pairs)).items())


def floor(shapes: Iterable[Shape], below: dict[str, int] | None = None) -> dict[str, int]:
    """The least that every one of the shapes needs of some one flavor, by resource."""
    for shape in shapes:
        least = dict(shape.least)
        least[PODS] = shape.fewest_pods
        below = least if below is None else {name: min(below[name], least[name]) for name in below if name in least}
    return below or {}


def totals(pod_set: PodSet, count: int, with_pods: bool) -> dict[str, int]:
    amounts = {}
    for resource, amount in pod_set.requests:
        amounts[resource] = amount * count
    if with_pods:
        amounts[PODS] = count
    return amounts


def fewest(pod_set: PodSet) -> int:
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

"""Sorting the Pods that name one Workload: which of them it stands for, and what is wrong with the others."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from kueue import quantity
from kueue.api import names
from kueue.jobs import fields
from kueue.jobs.pods import pod as p
from kueue.jobs.pods.group import PodGroup
from kueue.jobs.pods.parents import parent_reference
from kueue.jobs.pods.roles import role_of
from kueue.jobs.pods.validation import exceeding, faults, requests_of
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, annotations_of, controller_of
from kueue.objects.meta import owners_of

MOST_ROLES = 18  # The pod sets that a Workload can have.


class Obstacle(NamedTuple):
    kind: str
    message: str
    reason: str = "ErrWorkloadCompose"


def is_pod_workload(workload: Json) -> bool:
    return names.IS_GROUP_WORKLOAD in annotations_of(workload) or bool(pod_owners(workload))


def pod_owners(workload: Json) -> list[Json]:
    return [owner for owner in owners_of(workload) if owner["kind"] == "Pod" and owner["apiVersion"] == "v1"]


class PodMembership:
    def __init__(self, pods: Iterable[Json], named: Workload | None) -> None:
        """`named` is whatever Workload has the name."""
        self.pods = sorted(pods, key=p.age_order)
        self._named = named
        self.workload = named if named is not None and self._may_use(named.obj) else None
        self.owners = set() if self.workload is None else {each["uid"] for each in pod_owners(self.workload.obj)}
        self.grouped = self._is_group()
        self.mismatched: list[tuple[Json, Obstacle]] = []  # They stay gated.
        self.members: list[Json] = []
        self.never_joined: list[Json] = []  # They ended, or were deleted, before they had joined.
        for pod in self.pods:
            if self.workload and p.is_gated(pod) and not p.is_live(pod) and p.uid(pod) not in self.owners:
                self.never_joined.append(pod)
            elif obstacle := self._mismatch(pod):
                self.mismatched.append((pod, obstacle))
            elif not (self.grouped and p.has_ended(pod) and not p.is_held(pod)):  # Those have been dealt with.
                self.members.append(pod)

    @cached_property
    def group(self) -> PodGroup:
        return PodGroup(self.members, self.workload)

    @property
    def has_parent(self) -> bool:
        """Whether a StatefulSet or a LeaderWorkerSet makes the Workload, and ends it."""
        return self.workload is not None and parent_reference(self.workload.obj) is not None

    def disagreement(self) -> Obstacle | None:
        live = [pod for pod in self.members if p.is_live(pod)]
        return next((found for pod in live[1:] if (found := _disagreement(pod, live[0]))), None)

    def obstacle(self) -> Obstacle | None:
        """What keeps the live Pods from getting a new Workload."""
        group = PodGroup(self.members, None)
        return next(self._obstacles(group), None) if group.live else None

    def _obstacles(self, group: PodGroup) -> Iterator[Obstacle]:
        first = group.live[0]
        if self._named is not None and self.workload is None:
            yield Obstacle(
                "Conflict", f"the Workload {self._named.key} belongs to something else", "WorkloadNameConflict"
            )
        if prebuilt := fields.prebuilt_workload(first):
            yield Obstacle("Prebuilt", f"the prebuilt Workload {prebuilt} doesn't exist, or is over", "Pending")
        if not self.grouped:
            return
        for pod in group.live:
            yield from (Obstacle("Invalid", f"Pod {p.name(pod)}: {fault}") for fault in faults(pod))
        yield from filter(None, [self.disagreement()])
        if len(group.live) < (size := p.group_size(first) or 1) and not group.fast:
            message = f"the group {p.group_name(first)} has {len(group.live)} of its {size} Pods"
            yield Obstacle("Incomplete", message)
        if len(group.counts) > MOST_ROLES:
            yield Obstacle("Roles", f"the group has {len(group.counts)} kinds of Pod, and the limit is {MOST_ROLES}")
        patterns = {role_of(pod): pod for pod in reversed(group.live)}
        for pod in group.live:
            if more := exceeding(requests_of(pod), requests_of(pattern := patterns[role_of(pod)])):
                message = f"{p.name(pod)} has the role of {p.name(pattern)}, but asks for more {', '.join(more)}"
                yield Obstacle("Requests", message)

    def _is_group(self) -> bool:
        if self.pods:
            return bool(p.group_name(next((pod for pod in self.pods if p.uid(pod) in self.owners), self.pods[0])))
        return self.workload is not None and controller_of(self.workload.obj) is None

    def _may_use(self, workload: Json) -> bool:
        if is_pod_workload(workload):
            return True
        return controller_of(workload) is None and any(map(fields.prebuilt_workload, self.pods))

    def _mismatch(self, pod: Json) -> Obstacle | None:
        workload = self.workload
        if workload is None or workload.finished or p.uid(pod) in self.owners or not p.is_gated(pod):
            return None
        if self.has_parent and p.has_parent(pod):
            return None
        alone = not p.group_name(pod)
        taken = controller_of(workload.obj) is not None or (alone and (self.owners or self.members or self.has_parent))
        if taken or alone == self.grouped:
            return Obstacle(
                "Conflict", f"the Workload {workload.key} belongs to something else", "WorkloadNameConflict"
            )
        if fields.queue_name(pod) != workload.queue_name and not fields.prebuilt_workload(pod):
            return Obstacle(
                "Queue", f"its group is in the queue {workload.queue_name!r}, not {fields.queue_name(pod)!r}"
            )
        size = sum(each.get("count", 1) for each in workload.pod_sets)
        if (said := p.group_size(pod) or 1) != size:
            return Obstacle("Size", f"the Workload {workload.key} is for {size} Pods, and this Pod says {said}")
        return _request_obstacle(pod, workload, workload.pod_sets[0]["name"] if alone else role_of(pod))


def _request_obstacle(pod: Json, workload: Workload, role: str) -> Obstacle | None:
    """A role is only an annotation, so the Pod's requests are checked too."""
    pod_set = next((each for each in workload.pod_sets if each["name"] == role), None)
    if pod_set is None:
        return Obstacle("Role", f"the Workload {workload.key} has no pod set for this Pod's role, {role}")
    allowed = dict(requests_of(pod_set["template"]))
    assignment = workload.assignments.get(role) or {}
    # What was granted includes the defaults that a prebuilt template may leave out.
    for resource, total in (assignment.get("resourceUsage") or {}).items():
        granted = quantity.parse(total) / int(assignment.get("count") or 1)
        allowed[resource] = max(allowed.get(resource, granted), granted)
    if more := exceeding(requests_of(pod), allowed):
        return Obstacle("Requests", f"it asks for more {', '.join(more)} than the pod set {role} of {workload.key}")
    return None


def _disagreement(pod: Json, first: Json) -> Obstacle | None:
    for name, read in (
        (names.QUEUE_NAME, fields.queue_name),
        (names.POD_GROUP_TOTAL, p.group_size),
        (names.PRIORITY_CLASS, fields.priority_class),
    ):
        if read(pod) != read(first):
            values = f"{p.name(first)} has {read(first) or 'none'}, and {p.name(pod)} has {read(pod) or 'none'}"
            return Obstacle(name, f"the group's Pods disagree on {name}: {values}")
    return None

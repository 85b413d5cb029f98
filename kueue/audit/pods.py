"""This module counts the Pods that exist now, and compares them with what their Workloads are charged for.

The Workloads' charges are held against quota elsewhere. So if every Pod is covered by a charge, the Pods fit quota too.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kueue.api import names
from kueue.api.resources import WORKLOADS
from kueue.audit import model
from kueue.audit.model import ObjectStore, Violation
from kueue.objects import Json, annotations_of, controller_of, dig, key_of, labels_of, make_key
from kueue.objects.builtin import PODS
from kueue.objects.conditions import is_true
from kueue.objects.meta import is_deleting
from kueue.objects.times import parse_time
from kueue.quantity import format_amount, to_amount

# A Pod on a dead node never goes. After its grace period it must stay charged for long enough that a live kubelet
# would have reported its end, and may stay charged for two minutes. Between the two, either choice is right.
MUST_CHARGE_SECONDS = 60
MAY_CHARGE_SECONDS = 120

_QUOTA_GATES = (names.ADMISSION_GATE, names.ELASTIC_GATE)


class PodSetKey(NamedTuple):
    workload: str  # The Workload's key. All slices of an elastic job use the key of the first.
    pod_set: str


def waits_for_quota(pod: Json) -> bool:
    return any(gate["name"] in _QUOTA_GATES for gate in dig(pod, "spec", "schedulingGates") or ())


def occupies_until(pod: Json) -> float:
    """Return the time until which the Pod may use a node, if its kubelet is alive."""
    if dig(pod, "status", "phase") in ("Succeeded", "Failed") or waits_for_quota(pod):
        return -math.inf
    if not is_deleting(pod):
        return math.inf
    # A Pod that has no node, or that was deleted by force, is only kept by a finalizer.
    if not dig(pod, "spec", "nodeName") or pod["metadata"].get("deletionGracePeriodSeconds") == 0:
        return -math.inf
    return parse_time(pod["metadata"]["deletionTimestamp"])  # The API server sets it to the end of the grace period.


def first_slice_key(obj: Json, workload_name: str) -> str:
    """Return the key that a Workload and its Pods have in common. `obj` is either of them."""
    return make_key(obj["metadata"]["namespace"], annotations_of(obj).get(names.SLICE_NAME) or workload_name)


def pod_set_of(pod: Json) -> PodSetKey | None:
    """Return what the Pod was started for, or None if it does not say."""
    workload, pod_set = annotations_of(pod).get(names.WORKLOAD), labels_of(pod).get(names.POD_SET)
    return PodSetKey(first_slice_key(pod, workload), pod_set) if workload and pod_set else None


class PodCount:
    def __init__(self, store: ObjectStore, now: float) -> None:
        self._store = store
        self._slices: defaultdict[str, list[Json]] = defaultdict(list)
        self._by_job_uid: dict[str, str] = {}
        for workload in store[WORKLOADS].values():
            key = first_slice_key(workload, workload["metadata"]["name"])
            self._slices[key].append(workload)
            if job_uid := labels_of(workload).get(names.JOB_UID):
                self._by_job_uid[job_uid] = key
        self._must_be_charged: defaultdict[PodSetKey, list[Json]] = defaultdict(list)
        self._may_be_charged: set[str] = set()
        for pod in store[PODS].values():
            if pod_set := self._pod_set_of(pod):
                overdue = now - occupies_until(pod)
                if overdue < MUST_CHARGE_SECONDS:
                    self._must_be_charged[pod_set].append(pod)
                if overdue <= MAY_CHARGE_SECONDS:
                    self._may_be_charged.add(pod_set.workload)

    def has_pods(self, workload: Json) -> bool:
        """Return True if some Pod still gives the Workload a reason to keep its quota."""
        return first_slice_key(workload, workload["metadata"]["name"]) in self._may_be_charged

    def violations(self) -> Iterator[Violation]:
        for (key, pod_set), pods in self._must_be_charged.items():
            slices = self._slices[key]
            charged = max((model.charged_pods(each, self._store.settings)[pod_set] for each in slices), default=0)
            if len(pods) > charged:
                problem = f"{_describe_charge(slices, charged)}, and has {len(pods)} of {pod_set} running or stopping"
                yield Violation("pods", f"Workload {key}", f"{problem}, such as {min(map(key_of, pods))}")
            else:
                yield from self._undercharged(slices, pod_set, pods)

    def _pod_set_of(self, pod: Json) -> PodSetKey | None:
        controller = controller_of(pod) or {}
        if (found := pod_set_of(pod)) is None:
            # Kueue does not name the Workload on a Pod when its gate TopologyAwareScheduling is off.
            key, pod_set = self._by_job_uid.get(controller.get("uid", "")), labels_of(pod).get(names.POD_SET)
            return PodSetKey(key, pod_set) if key and pod_set else None
        # A copy of a running job, made outside any queue, has the original's annotations in its template.
        jobs = filter(None, map(controller_of, self._slices[found.workload]))
        is_copy = any(job["kind"] == controller.get("kind") and job["uid"] != controller["uid"] for job in jobs)
        return None if is_copy else found

    def _undercharged(self, slices: list[Json], pod_set: str, pods: list[Json]) -> Iterator[Violation]:
        """Compare the Pods' own requests with the admission. What it does not name is excluded from quota."""
        workload = max(slices, key=lambda each: model.charged_pods(each, self._store.settings)[pod_set])
        for resource, charged in model.granted_usage(workload, pod_set).items():
            requested = sum(_request(pod["spec"], resource) for pod in pods)
            if requested > charged and resource not in self._store.settings.replaced_resources:
                problem = (
                    f"is charged {format_amount(resource, charged)} {resource} for {pod_set}, "
                    f"and those Pods request {format_amount(resource, requested)}"
                )
                yield Violation("requests", model.subject_of(workload), problem)


def _describe_charge(slices: list[Json], charged: int) -> str:
    if not slices:
        return "is gone"
    if all(is_true(each, "Finished") for each in slices):
        return "has finished"
    return f"is charged for {charged} Pods"


def _request(spec: Json, resource: str) -> int:
    """Return what the Kubernetes scheduler sets aside for a stored Pod, whose defaults are already filled in."""

    def of(part: Json) -> int:
        return to_amount(resource, dig(part, "resources", "requests", resource) or 0)

    sidecars = peak_while_starting = 0
    for container in spec.get("initContainers") or ():
        peak_while_starting = max(peak_while_starting, sidecars + of(container))
        if container.get("restartPolicy") == "Always":
            sidecars += of(container)
    of_containers = max(peak_while_starting, sidecars + sum(map(of, spec.get("containers") or ())))
    return (of(spec) or of_containers) + to_amount(resource, dig(spec, "overhead", resource) or 0)

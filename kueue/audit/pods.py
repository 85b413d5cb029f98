"""This module counts the Pods that exist now, and compares them with what their Workloads are charged for.

Every Pod needs an admitted Workload. What its Pods use beyond that admission is a surplus, which the queue's usage must
include.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kueue.api import names
from kueue.api.resources import CLUSTER_QUEUES, WORKLOADS
from kueue.audit import model
from kueue.audit.model import ObjectStore, Usage, Violation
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

_UNBOUNDED = 2**127
_QUOTA_GATES = (names.ADMISSION_GATE, names.ELASTIC_GATE)


class PodSetKey(NamedTuple):
    workload: str  # The Workload's key. All slices of an elastic job use the key of the first.
    pod_set: str


class Surplus(NamedTuple):
    """The bounds on what a queue is charged for one Workload beyond its admission."""

    least: Usage
    most: Usage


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
        self._may_be_charged: defaultdict[str, defaultdict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
        for pod in store[PODS].values():
            if pod_set := self._pod_set_of(pod):
                overdue = now - occupies_until(pod)
                if overdue < MUST_CHARGE_SECONDS:
                    self._must_be_charged[pod_set].append(pod)
                if overdue <= MAY_CHARGE_SECONDS:
                    self._may_be_charged[pod_set.workload][pod_set.pod_set].append(pod)

    def has_pods(self, workload: Json) -> bool:
        """Return True if some Pod still gives the Workload a reason to keep its quota."""
        return first_slice_key(workload, workload["metadata"]["name"]) in self._may_be_charged

    def violations(self) -> Iterator[Violation]:
        """Report the Pods that no queue is charged for."""
        for key, pods in self._must_be_charged.items():
            if self._payer(key) is None:
                yield self._too_many(key, pods, charged=0)

    def beyond_admission(self) -> Iterator[Violation]:
        """Report the pod sets that have a surplus. Their queues pay for it, so it is no fault of the manager."""
        for key, pods in self._must_be_charged.items():
            if (workload := self._payer(key)) is None:
                continue
            if len(pods) > (charged := model.charged_pods(workload, self._store.settings)[key.pod_set]):
                yield self._too_many(key, pods, charged)
                continue
            granted = model.granted_usage(workload, key.pod_set)
            for _, resource in self._surplus(workload, key.pod_set, pods):
                requested = sum(_request(pod["spec"], resource) for pod in pods)
                problem = (
                    f"was admitted with {format_amount(resource, granted.get(resource, 0))} {resource} for "
                    f"{key.pod_set}, and those Pods request {format_amount(resource, requested)}"
                )
                yield Violation("requests", model.subject_of(workload), problem)

    def surpluses(self) -> dict[str, Surplus]:
        """Return the surplus of each Workload that has Pods, by the Workload's key."""
        found: dict[str, Surplus] = defaultdict(lambda: Surplus(Counter(), Counter()))
        for first_slice, pod_sets in self._may_be_charged.items():
            for pod_set, pods in pod_sets.items():
                if (workload := self._payer(key := PodSetKey(first_slice, pod_set))) is None:
                    continue
                least, most = found[key_of(workload)]
                least.update(self._surplus(workload, pod_set, self._must_be_charged.get(key, [])))
                most.update(self._surplus(workload, pod_set, pods))
                for resource, flavor in self._flavors(workload, pod_set).items():
                    if resource in self._store.settings.transformed_resources:
                        most[flavor, resource] = _UNBOUNDED
        return dict(found)

    def _payer(self, key: PodSetKey) -> Json | None:
        """Return the admitted Workload that pays for a pod set. Of an elastic job's slices, that is the largest."""
        admitted = (each for each in self._slices[key.workload] if model.is_admitted(each) and model.holds_quota(each))
        payers = (each for each in admitted if key.pod_set in model.granted_pods(each))
        return max(payers, key=lambda each: model.granted_pods(each)[key.pod_set], default=None)

    def _too_many(self, key: PodSetKey, pods: list[Json], charged: int) -> Violation:
        charge = _describe_charge(self._slices[key.workload], charged)
        problem = f"{charge}, and has {len(pods)} of {key.pod_set} running or stopping"
        return Violation("pods", f"Workload {key.workload}", f"{problem}, such as {min(map(key_of, pods))}")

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

    def _surplus(self, workload: Json, pod_set: str, pods: list[Json]) -> Usage:
        """Return what the Pods use beyond what is held for them. Each uses at least its share of the admission."""
        granted, amounts = model.granted_pods(workload)[pod_set] or 1, model.granted_usage(workload, pod_set)
        kept = model.charged_pods(workload, self._store.settings)[pod_set]
        surplus: Usage = Counter()
        for resource, flavor in self._flavors(workload, pod_set).items():
            whole = amounts.get(resource, 0)
            used = whole * len(pods) // granted
            if resource not in self._store.settings.transformed_resources:
                used = max(used, sum(_request(pod["spec"], resource) for pod in pods))
            surplus[flavor, resource] = used - whole * kept // granted
        return +surplus

    def _flavors(self, workload: Json, pod_set: str) -> dict[str, str]:
        """Return the flavor that pays for each resource.

        A covered resource that the template does not mention goes to the pod set's flavor in that resource group,
        or else to the group's first flavor.
        """
        assigned = model.granted_flavors(workload, pod_set)
        flavors: dict[str, str] = {}
        template = next((each for each in dig(workload, "spec", "podSets") or () if each.get("name") == pod_set), None)
        mentioned = _mentioned_resources(dig(template, "template", "spec") or {})
        queue = self._store[CLUSTER_QUEUES].get(workload["status"]["admission"]["clusterQueue"])
        for group in dig(queue, "spec", "resourceGroups") or ():
            for flavor in sorted(group.get("flavors") or (), key=lambda each: each["name"] not in assigned.values())[
                :1
            ]:
                flavors |= {each: flavor["name"] for each in group["coveredResources"] if each not in mentioned}
        return flavors | assigned


def _mentioned_resources(spec: Json) -> set[str]:
    try:
        parts = [spec, *(spec.get("containers") or ()), *(spec.get("initContainers") or ())]
        return {
            name for part in parts for kind in ("requests", "limits") for name in dig(part, "resources", kind) or ()
        }
    except model.UNREADABLE:  # The API server does not validate a Workload's templates.
        return set()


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

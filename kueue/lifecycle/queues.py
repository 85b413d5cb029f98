"""This module has the typed views of ClusterQueue, LocalQueue and Cohort objects.

Like the view of a Workload, each wraps the stored JSON and not a validated model. Fields that we do not know are
therefore kept, and an object that today's validation would refuse can still be read. Quantities are left as they are
written. The scheduler has parsed values of the same names, which are `inputs.ClusterQueue` and so on.
"""

from typing import Self

from kueue import quantity
from kueue.objects import Json, dig, key_of
from kueue.objects.conditions import find_condition, is_true
from kueue.objects.meta import is_deleting

ACTIVE = "Active"


class _View:
    __slots__ = ("obj",)

    def __init__(self, obj: Json) -> None:
        self.obj = obj

    @classmethod
    def of(cls, obj: Json | None) -> Self | None:
        """Return a view of an object that may not exist."""
        return None if obj is None else cls(obj)

    @property
    def name(self) -> str:
        return str(self.obj["metadata"]["name"])

    @property
    def key(self) -> str:
        return key_of(self.obj)

    @property
    def spec(self) -> Json:
        return self.obj.get("spec") or {}

    @property
    def status(self) -> Json:
        return self.obj.get("status") or {}

    @property
    def is_deleted(self) -> bool:
        """Whether it is terminating, and waits only for its finalizers."""
        return is_deleting(self.obj)

    @property
    def weight(self) -> quantity.Spelling | None:
        """This is its fair sharing weight, if it sets one."""
        weight: quantity.Spelling | None = dig(self.spec, "fairSharing", "weight")
        return weight

    def condition(self, name: str) -> Json:
        """Return one of its conditions, or an empty mapping if that is absent."""
        return find_condition(self.obj, name) or {}


class QuotaOwner(_View):
    """This is what a ClusterQueue and a Cohort have in common."""

    __slots__ = ()

    @property
    def resource_groups(self) -> list[Json]:
        return self.spec.get("resourceGroups") or []

    @property
    def flavor_names(self) -> list[str]:
        return [flavor["name"] for group in self.resource_groups for flavor in group.get("flavors") or ()]

    @property
    def weighted_share(self) -> int | None:
        """This is the share in its status, which is there only while fair sharing is on."""
        share: int | None = dig(self.status, "fairSharing", "weightedShare")
        return share


class Queue(_View):
    """This is what a ClusterQueue and a LocalQueue have in common."""

    __slots__ = ()

    @property
    def stop_policy(self) -> str:
        return self.spec.get("stopPolicy") or "None"

    @property
    def stopped(self) -> bool:
        return self.stop_policy != "None"

    @property
    def active(self) -> bool:
        """Whether its status says that it can admit Workloads."""
        return is_true(self.obj, ACTIVE)

    @property
    def pending_workloads(self) -> int:
        return self.status.get("pendingWorkloads") or 0

    @property
    def reserving_workloads(self) -> int:
        return self.status.get("reservingWorkloads") or 0

    @property
    def admitted_workloads(self) -> int:
        return self.status.get("admittedWorkloads") or 0

    @property
    def flavors_reservation(self) -> list[Json]:
        return self.status.get("flavorsReservation") or []

    @property
    def flavors_usage(self) -> list[Json]:
        return self.status.get("flavorsUsage") or []


class ClusterQueue(Queue, QuotaOwner):
    __slots__ = ()

    @property
    def cohort(self) -> str | None:
        return self.spec.get("cohortName") or None

    @property
    def queueing_strategy(self) -> str:
        return self.spec.get("queueingStrategy") or "BestEffortFIFO"

    @property
    def strict_fifo(self) -> bool:
        return self.queueing_strategy == "StrictFIFO"

    @property
    def usage_based(self) -> bool:
        """Whether admission fair sharing orders its LocalQueues."""
        return bool(dig(self.spec, "admissionScope", "admissionMode") == "UsageBasedAdmissionFairSharing")

    @property
    def namespace_selector(self) -> Json | None:
        """None selects no namespace, and an empty selector selects all."""
        return self.spec.get("namespaceSelector")

    @property
    def preemption(self) -> Json:
        return self.spec.get("preemption") or {}

    @property
    def flavor_fungibility(self) -> Json:
        return self.spec.get("flavorFungibility") or {}

    @property
    def admission_checks(self) -> dict[str, list[str]]:
        """These are the checks that it names, each with the flavors that it is limited to. No flavors means all."""
        rules = dig(self.spec, "admissionChecksStrategy", "admissionChecks") or ()
        return {rule["name"]: rule.get("onFlavors") or [] for rule in rules}


class LocalQueue(Queue):
    __slots__ = ()

    @property
    def namespace(self) -> str:
        return str(self.obj["metadata"].get("namespace", ""))

    @property
    def cluster_queue(self) -> str:
        return self.spec.get("clusterQueue") or ""

    @property
    def past_usage(self) -> Json:
        """This is what admission fair sharing has stored in its status: `consumedResources` and `lastUpdate`."""
        return dig(self.status, "fairSharing", "admissionFairSharingStatus") or {}


class Cohort(QuotaOwner):
    __slots__ = ()

    @property
    def parent(self) -> str | None:
        return self.spec.get("parentName") or None

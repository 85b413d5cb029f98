"""This module defines the auditor's values, and reads from a stored Workload what quota it holds."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from kueue.api import names
from kueue.objects import Json, Resource, annotations_of, dig, key_of, labels_of, make_key
from kueue.objects.conditions import is_true
from kueue.objects.meta import owners_of
from kueue.quantity import to_amount

FlavorResource = tuple[str, str]  # A flavor and a resource.
Usage = Counter[FlavorResource]
Kind = tuple[str, str]  # A group and a kind.

UNREADABLE = (ValueError, TypeError, KeyError, AttributeError)


class Violation(NamedTuple):
    invariant: str
    subject: str
    problem: str

    def __str__(self) -> str:
        return f"{self.invariant}: {self.subject} {self.problem}"


@dataclass(frozen=True, slots=True)
class ManagerSettings:
    """The manager's feature gates and settings that change what it should count."""

    reclaimable_pods: bool = True
    admission_gates: bool = True
    # A transformation replaces these resources or adds to them, so a Pod's requests do not say what it is charged.
    transformed_resources: frozenset[str] = frozenset()


class Holding(NamedTuple):
    """The quota that one Workload holds."""

    queue: str
    usage: Usage
    builds_on: str | None  # This is the key of the Workload slice that it replaces.
    job: tuple[str | None, ...]  # Only the slices of one job share quota.


@dataclass(slots=True)
class ObjectStore:
    """The objects under audit, by kind and key. A kind is present only if it has been listed."""

    settings: ManagerSettings
    kinds: dict[Kind, dict[str, Json]] = field(default_factory=dict)

    def __getitem__(self, resource: Resource) -> dict[str, Json]:
        return self.kinds.get((resource.group, resource.kind), {})


def kind_of(typed: Json) -> Kind:
    """Return the group and kind of an object or an owner reference."""
    return typed["apiVersion"].rpartition("/")[0], typed["kind"]


def subject_of(obj: Json) -> str:
    return f"{obj['kind']} {key_of(obj)}"


def local_queue_of(workload: Json) -> str:
    return make_key(workload["metadata"]["namespace"], dig(workload, "spec", "queueName") or "")


def has_reservation(workload: Json) -> bool:
    return bool(dig(workload, "status", "admission")) and is_true(workload, "QuotaReserved")


def is_admitted(workload: Json) -> bool:
    return has_reservation(workload) and is_true(workload, "Admitted")


def is_live(workload: Json) -> bool:
    return not is_true(workload, "Finished") and dig(workload, "spec", "active") is not False


def granted_pods(workload: Json) -> dict[str, int]:
    asked = _asked_pods(workload)
    return {each["name"]: each.get("count", asked.get(each["name"], 1)) for each in _assignments(workload)}


def granted_usage(workload: Json, pod_set: str) -> dict[str, int]:
    """Return how much of each resource the admission gives to all Pods of a pod set together."""
    usage = next(each for each in _assignments(workload) if each["name"] == pod_set).get("resourceUsage") or {}
    return {resource: _amount(resource, spelling) for resource, spelling in usage.items()}


def granted_flavors(workload: Json, pod_set: str) -> dict[str, str]:
    """Return the flavor that the admission gives a pod set for each resource."""
    return next(each for each in _assignments(workload) if each["name"] == pod_set).get("flavors") or {}


def charged_pods(workload: Json, settings: ManagerSettings) -> Counter[str]:
    """Return how many Pods of each pod set the Workload may run on the quota that it holds now."""
    return +_kept_pods(workload, settings) if is_admitted(workload) and holds_quota(workload) else Counter()


def holds_quota(workload: Json) -> bool:
    """An evicted Workload holds quota until it is released, and so does a deactivated one whose job may have Pods."""
    has_job = bool(owners_of(workload)) or names.JOB_UID in labels_of(workload)
    return has_reservation(workload) and not is_true(workload, "Finished") and (has_job or is_live(workload))


def holding_of(workload: Json, settings: ManagerSettings) -> Holding | None:
    if not holds_quota(workload):
        return None
    granted, kept = granted_pods(workload), _kept_pods(workload, settings)
    usage: Usage = Counter()
    for assignment in _assignments(workload):
        name = assignment["name"]
        for resource, flavor in (assignment.get("flavors") or {}).items():
            whole = _amount(resource, dig(assignment, "resourceUsage", resource))
            usage[flavor, resource] += whole if kept[name] == granted[name] else whole * kept[name] // granted[name]
    labels, queue = labels_of(workload), workload["status"]["admission"]["clusterQueue"]
    job = local_queue_of(workload), labels.get(names.ORIGIN) or labels.get(names.JOB_UID)
    return Holding(queue, +usage, annotations_of(workload).get(names.SLICE_REPLACEMENT_FOR), job)


def shared_with_predecessor(key: str, holdings: Mapping[str, Holding]) -> Usage:
    """Return the usage that a slice and the one that it replaces both name, and hold only once."""
    holding = holdings[key]
    earlier = holdings.get(holding.builds_on or "")
    if earlier is None or earlier is holding or earlier.job != holding.job:
        return Counter()
    return holding.usage & earlier.usage


def total(keys: Iterable[str], holdings: Mapping[str, Holding]) -> Usage:
    usage: Usage = Counter()
    for key in keys:
        usage.update(holdings[key].usage - shared_with_predecessor(key, holdings))
    return usage


def _kept_pods(workload: Json, settings: ManagerSettings) -> Counter[str]:
    """Return the granted counts, less the Pods that the job has given back or no longer asks for."""
    asked = _asked_pods(workload)
    reclaimable = dig(workload, "status", "reclaimablePods") if settings.reclaimable_pods else None
    spare = {each["name"]: each["count"] for each in reclaimable or ()}
    return Counter(
        {
            name: min(granted, max(0, asked.get(name, granted) - spare.get(name, 0)))
            for name, granted in granted_pods(workload).items()
        }
    )


def _asked_pods(workload: Json) -> dict[str, int]:
    return {each.get("name", "main"): each.get("count", 1) for each in dig(workload, "spec", "podSets") or ()}


def _assignments(workload: Json) -> list[Json]:
    return dig(workload, "status", "admission", "podSetAssignments") or []


def _amount(resource: str, spelling: str | None) -> int:
    """What cannot be read counts as nothing, so that it raises no false alarm."""
    try:
        return to_amount(resource, spelling or 0)
    except ValueError:
        return 0

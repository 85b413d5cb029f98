"""This module says what is wrong with an object that was stored while the validating webhooks were off."""

from collections.abc import Iterator, Mapping

from kueue.api.validation import labels
from kueue.api.validation.field_errors import FieldError
from kueue.api.validation.quantities import amount_errors, pod_quantities, spec_quantities, status_quantities
from kueue.lifecycle.queues import ClusterQueue, LocalQueue
from kueue.lifecycle.usage import UNREADABLE, amount_if_readable
from kueue.lifecycle.workload import Workload
from kueue.objects import Json
from kueue.objects.times import parse_time


def queue_fault(obj: Json) -> str | None:
    """Return the first bad quantity in the spec of a ClusterQueue, a LocalQueue or a Cohort."""
    return _first(amount_errors(spec_quantities(obj)))


def flavor_fault(flavor: Json) -> str | None:
    """Return the first bad label or toleration. The API server would refuse to start any job with it."""
    spec = flavor.get("spec") or {}
    return _first(labels.label_errors(spec.get("nodeLabels"), "spec.nodeLabels")) or _first(
        labels.toleration_errors(spec.get("tolerations") or [], "spec.tolerations")
    )


def cluster_queue_fault(queue: Json, flavors: Mapping[str, Json]) -> str | None:
    """Return the ClusterQueue's own fault, or else that of a flavor which it lists."""
    if fault := queue_fault(queue):
        return f"its spec cannot be read: {fault}"
    faults = ((name, flavor_fault(flavors[name])) for name in ClusterQueue(queue).flavor_names if name in flavors)
    return next((f"ResourceFlavor {name} cannot be read: {fault}" for name, fault in faults if fault), None)


def pod_fault(pod: Json) -> str | None:
    """Return the first quantity that is out of range. The API server has checked all else."""
    return _first(amount_errors(pod_quantities(pod.get("spec"), "spec")))


def admission_fault(workload: Workload) -> str | None:
    for assignment in (workload.admission or {}).get("podSetAssignments") or ():
        for resource, spelling in (assignment.get("resourceUsage") or {}).items():
            if amount_if_readable(resource, spelling) is None:
                return _first(amount_errors(status_quantities(workload.status)))
    return None


def without_unreadable_past(queue: Json) -> Json:
    """A LocalQueue whose record of past usage cannot be read starts a new one."""
    past = LocalQueue(queue).past_usage
    return {**queue, "status": {}} if past and not _is_readable(past) else queue


def _is_readable(past: Json) -> bool:
    try:
        parse_time(past["lastUpdate"])
    except UNREADABLE:
        return False
    return all(amount_if_readable(*each) is not None for each in (past.get("consumedResources") or {}).items())


def _first(errors: Iterator[FieldError]) -> str | None:
    return next(map(str, errors), None)

"""This module reads how much quota a Workload holds. The scheduler and the record of runs both count it in this way."""

import sys

from kueue import quantity
from kueue.lifecycle.requests import LimitRanges, pod_requests
from kueue.lifecycle.workload import Workload

# The API server does not validate a Workload's pod templates, so reading one can raise any of these.
UNREADABLE = (ValueError, TypeError, KeyError, AttributeError)


def usage_of(workload: Workload) -> dict[tuple[str, str], int]:
    """Return the quota that its admission holds by flavor and resource, less that of its reclaimable Pods."""
    usage: dict[tuple[str, str], int] = {}
    reclaimable = workload.reclaimable
    asked = {pod_set.get("name"): pod_set.get("count", 1) for pod_set in workload.pod_sets}
    for name, assignment in workload.assignments.items():
        granted = asked.get(name, 1) if assignment.get("count") is None else assignment["count"]
        needed = max(0, min(granted, asked.get(name, granted) - reclaimable.get(name, 0)))
        flavors = assignment.get("flavors") or {}
        for resource, spelling in (assignment.get("resourceUsage") or {}).items():
            if resource in flavors:
                amount = _held_amount(workload, name, granted, resource, spelling)
                flavor_resource = sys.intern(flavors[resource]), sys.intern(resource)
                held = amount if needed == granted else amount * needed // granted
                usage[flavor_resource] = usage.get(flavor_resource, 0) + held
    return usage


def amount_if_readable(resource: str, spelling: quantity.Spelling) -> int | None:
    try:
        amount = quantity.to_amount(resource, spelling)
    except quantity.QuantityError:
        return None
    return amount if amount >= 0 else None


def _held_amount(workload: Workload, pod_set: str, pods: int, resource: str, spelling: quantity.Spelling) -> int:
    """Return an amount in an admission, or what those Pods request if the amount cannot be read."""
    if (amount := amount_if_readable(resource, spelling)) is not None:
        return amount
    try:
        spec = next(each for each in workload.pod_sets if each.get("name") == pod_set)["template"]["spec"]
        one = 1 if resource == "pods" else pod_requests(spec, LimitRanges(), {}).values[resource]
    except (StopIteration, *UNREADABLE):
        return 0
    return max(0, quantity.round_up(resource, one) * pods)

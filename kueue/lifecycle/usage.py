"""This module reads how much quota a Workload holds. The scheduler and the record of runs both count it in this way."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

from kueue import quantity
from kueue.lifecycle.requests import LimitRanges, pod_requests
from kueue.lifecycle.workload import Workload

# The API server does not validate a Workload's pod templates, so reading one can raise any of these.
UNREADABLE = (ValueError, TypeError, KeyError, AttributeError)

Amounts = dict[tuple[str, str], int]  # The key is a flavor and a resource.


class PodSetGrant(NamedTuple):
    """What an admission gives to one pod set."""

    pod_set: str
    granted_pods: int
    held_pods: int  # These are the granted Pods whose quota has not been given back.
    flavors: dict[str, str]  # The key is a resource.
    amounts: dict[str, int]  # These are for all of the granted Pods together.

    def share(self, resource: str, pods: int) -> int:
        """Return how much of a resource the admission allows for this many Pods."""
        amount = self.amounts[resource]
        return amount * pods // self.granted_pods if self.granted_pods else amount

    def held(self, resource: str) -> int:
        return self.share(resource, self.held_pods)


def grants_of(workload: Workload, *, less_reclaimable: bool = True) -> Iterator[PodSetGrant]:
    reclaimable = workload.reclaimable if less_reclaimable else {}
    asked = {pod_set.get("name"): pod_set.get("count", 1) for pod_set in workload.pod_sets}
    for name, assignment in workload.assignments.items():
        granted = asked.get(name, 1) if assignment.get("count") is None else assignment["count"]
        held = max(0, min(granted, asked.get(name, granted) - reclaimable.get(name, 0)))
        flavors = assignment.get("flavors") or {}
        amounts = {
            resource: _held_amount(workload, name, granted, resource, spelling)
            for resource, spelling in (assignment.get("resourceUsage") or {}).items()
            if resource in flavors
        }
        yield PodSetGrant(name, granted, held, {resource: flavors[resource] for resource in amounts}, amounts)


def usage_of(workload: Workload) -> Amounts:
    """Return the quota that its admission holds by flavor and resource, less that of its reclaimable Pods."""
    usage: Amounts = {}
    for grant in grants_of(workload):
        for resource, flavor in grant.flavors.items():
            flavor_resource = sys.intern(flavor), sys.intern(resource)
            usage[flavor_resource] = usage.get(flavor_resource, 0) + grant.held(resource)
    return usage


def with_surplus(usage: Amounts, surplus: Amounts | None) -> Amounts:
    """Add what a Workload's Pods use beyond its admission to the quota that it holds."""
    if not surplus:
        return usage
    return usage | {each: usage.get(each, 0) + amount for each, amount in surplus.items()}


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

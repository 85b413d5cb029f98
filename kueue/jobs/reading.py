"""This module reads a job's pod sets and checks them. Many CRDs validate little, so a stored job may hold anything."""

import re
from collections import Counter

from kueue.api import syntax
from kueue.api.syntax import MAX_INT32
from kueue.api.validation.quantities import pod_quantities, spelling_errors
from kueue.api.validation.templates import template_errors
from kueue.jobs.adapter import Adapter, PodSet, Unreadable
from kueue.objects import Json
from kueue.objects.builtin import JOBS

MOST_POD_SETS = 18


def pod_sets(adapter: Adapter, job: Json) -> list[PodSet]:
    """Return the job's pod sets, or an empty list if the job cannot be read."""
    return found if isinstance(found := read(adapter, job), list) else []


def read(adapter: Adapter, job: Json) -> list[PodSet] | Unreadable:
    try:
        found = adapter.pod_sets(job)
        if adapter.resource != JOBS:  # The API server has already validated a Job.
            _check(found)
    except Unreadable as fault:
        return fault
    except KeyError as error:
        return Unreadable("spec", f"its Pods cannot be read without the field {error}")
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        return Unreadable("spec", f"its Pods cannot be read: {error}")
    return found


def _check(found: list[PodSet]) -> None:
    if not 1 <= len(found) <= MOST_POD_SETS:
        raise Unreadable("spec", f"it has {len(found)} pod sets, and a queued job has 1 to {MOST_POD_SETS}")
    uses = Counter(pod_set.name for pod_set in found)
    for pod_set in found:
        where = f"pod set {pod_set.name}"
        if uses[pod_set.name] > 1:
            raise Unreadable(where, "two pod sets have this name")
        if len(pod_set.name) > 63 or not re.fullmatch(syntax.DNS_LABEL, pod_set.name):
            raise Unreadable(where, "its name must be at most 63 of a-z, 0-9 and '-'")
        if not 0 <= pod_set.count <= MAX_INT32:
            raise Unreadable(where, f"{pod_set.count} Pods are not between 0 and {MAX_INT32}")
        if misspelled := next(spelling_errors(pod_quantities(pod_set.template.get("spec"), f"{where}: spec")), None):
            raise Unreadable(misspelled.path, misspelled.message)
        for error in template_errors(pod_set.template, f"{where}: template"):
            raise Unreadable(error.path, error.message)

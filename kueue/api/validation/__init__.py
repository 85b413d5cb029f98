"""This package applies the defaults and checks that a CRD's schema cannot express, on plain v1beta2 objects.

The API server calls mutating webhooks, then checks the schema, and then calls validating webhooks.
`misspelled_quantities` and `default` belong to the first step, so they must accept malformed objects. `validate`
belongs to the last step.

An update is validated only in the parts that it changes, so a finalizer can always be removed from an invalid object.
"""

from kueue.api import names, syntax
from kueue.api.validation import queues, workloads
from kueue.api.validation.annotations import gated_by_errors, policy_errors
from kueue.api.validation.field_errors import FieldError, Options
from kueue.api.validation.quantities import spec_quantities, spelling_errors
from kueue.objects import Json, dig

__all__ = ["FieldError", "Options", "default", "gated_by_errors", "misspelled_quantities", "validate"]

_DEFAULT_OPTIONS = Options()
_HELD_WHILE_IN_USE = ("ClusterQueue", "ResourceFlavor")


def misspelled_quantities(obj: Json, old: Json | None = None) -> list[FieldError]:
    """Return an error, with a valid spelling, for each value in the spec that should be a quantity and is not."""
    return list(spelling_errors(spec_quantities(obj))) if _spec_changed(obj, old) else []


def default(obj: Json, old: Json | None = None, options: Options = _DEFAULT_OPTIONS) -> None:
    """Apply the defaults to `obj` in place. `old` is None at creation."""
    if _spec_changed(obj, old):
        for _, holder, key in spec_quantities(obj):
            if isinstance(holder[key], str | int | float):
                holder[key] = syntax.storable_quantity(holder[key])
    if old is not None:
        return
    if obj["kind"] in _HELD_WHILE_IN_USE:
        finalizers = dig(obj, "metadata", "finalizers") or []
        if names.RESOURCE_IN_USE not in finalizers:
            obj.setdefault("metadata", {})["finalizers"] = [*finalizers, names.RESOURCE_IN_USE]
    elif not options.partial_admission and isinstance(pod_sets := dig(obj, "spec", "podSets"), list):
        for pod_set in pod_sets:
            if isinstance(pod_set, dict):
                pod_set.pop("minCount", None)


def validate(obj: Json, old: Json | None = None, options: Options = _DEFAULT_OPTIONS) -> list[FieldError]:
    """Return the reasons to refuse `obj`, which has passed its CRD's schema. `old` is None at creation."""
    if unreadable := misspelled_quantities(obj, old) or policy_errors(obj, old):
        return unreadable
    if obj["kind"] == "Workload":
        return list(workloads.errors(obj, old, options))
    if not _spec_changed(obj, old):
        return []
    spec, old_spec = obj.get("spec") or {}, None if old is None else old.get("spec") or {}
    return list(queues.errors(obj["kind"], spec, old_spec, options))


def _spec_changed(obj: Json, old: Json | None) -> bool:
    return old is None or obj.get("spec") != old.get("spec")

"""Reading one Pod."""

from kueue.api import names
from kueue.jobs import fields, wanted
from kueue.lifecycle.gates import has_gate
from kueue.objects import Json, annotations_of, dig, labels_of, make_key
from kueue.objects.builtin import PODS
from kueue.objects.conditions import is_true
from kueue.objects.meta import finalizers_of, is_deleting

GATES = (names.ADMISSION_GATE, names.TOPOLOGY_GATE)
TERMINATION_TARGET = "TerminationTarget"


def name(pod: Json) -> str:
    return str(pod["metadata"]["name"])


def uid(pod: Json) -> str:
    return str(pod["metadata"]["uid"])


def group_name(pod: Json) -> str:
    return annotations_of(pod).get(names.POD_GROUP) or labels_of(pod).get(names.POD_GROUP, "")


def group_size(pod: Json) -> int | None:
    return fields.parse_int(annotations_of(pod).get(names.POD_GROUP_TOTAL))


def says(pod: Json, annotation: str) -> bool:
    return annotations_of(pod).get(annotation) == "true"


def is_final(pod: Json) -> bool:
    """Whether it says that nothing will replace it."""
    return annotations_of(pod).get(names.RETRIABLE_IN_GROUP) == "false"


def has_parent(pod: Json) -> bool:
    return names.SUSPENDING_PARENT in annotations_of(pod)


def workload_key(pod: Json) -> str:
    named = group_name(pod) or fields.prebuilt_workload(pod) or wanted.workload_name(PODS, name(pod), uid(pod))
    return make_key(pod["metadata"]["namespace"], named)


def is_gated(pod: Json) -> bool:
    return has_gate(pod, names.ADMISSION_GATE)


def is_held(pod: Json) -> bool:
    """Whether it has our finalizer."""
    return names.MANAGED in finalizers_of(pod)


def has_succeeded(pod: Json) -> bool:
    return bool(dig(pod, "status", "phase") == "Succeeded")


def has_ended(pod: Json) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def is_live(pod: Json) -> bool:
    """Whether it runs, or may yet, and nobody has told it to go."""
    return not has_ended(pod) and not is_deleting(pod)


def was_stopped(pod: Json) -> bool:
    """By us."""
    return is_true(pod, TERMINATION_TARGET)


def age_order(pod: Json) -> tuple[str, str]:
    return pod["metadata"]["creationTimestamp"], name(pod)

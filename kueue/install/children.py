"""This module holds the CEL match conditions that select edits of a queued job's children, such as a JobSet's Jobs.

A child seldom has the queue label. Once its ancestor has started, though, its pod templates carry the pod set label,
and the names below call such a child "placed". An edit "may escape" if it could let the child run outside its quota.

The API server refuses a request whose match condition fails to evaluate, so these must evaluate on any object.
"""

from kueue.api.frameworks import BUILT_IN
from kueue.api.names import APP_WRAPPER, JOB_SET, POD_SET

# These are the kinds whose Pods an AppWrapper's controller can count by itself.
REPLICATED = tuple(each.resource for each in BUILT_IN if each.is_wrappable and each.is_pod_parent)
WRAPPED = REPLICATED + tuple(each.resource for each in BUILT_IN if each.is_wrappable and not each.is_pod_parent)


def _is_placed(holder: str) -> str:
    return f"{holder}.?template.?metadata.?labels[?'{POD_SET}'].hasValue()"


_WAS_PLACED = " || ".join(
    (
        _is_placed("oldObject.?spec"),
        _is_placed("oldObject.?spec.?headGroupSpec"),
        _is_placed("oldObject.?spec.?rayClusterSpec.?headGroupSpec"),
        f"oldObject.?spec.?replicatedJobs.orValue([]).exists(job, {_is_placed('job.?template.?spec')})",
        "oldObject.?spec.?pytorchReplicaSpecs.orValue({})"
        f".exists(role, {_is_placed('oldObject.spec.pytorchReplicaSpecs[role]')})",
    )
)
# A parent's controller must be able to stop a child while the manager is down.
_ONLY_SUSPENDS = (
    "object.?spec.?suspend.orValue(false) && [object, oldObject].all(each,"
    " each.spec.all(name, name == 'suspend' || object.spec[?name] == oldObject.spec[?name]))"
)
_CHANGES = " || ".join(
    (
        f"object.?spec != oldObject.?spec && !({_ONLY_SUSPENDS})",
        "object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences",
        *(
            f"object.metadata.?labels[?'{name}'] != oldObject.metadata.?labels[?'{name}']"
            for name in (APP_WRAPPER, JOB_SET)
        ),
    )
)

IS_PLACED = _is_placed("object.?spec")
PLACED_MAY_ESCAPE = f"({_WAS_PLACED}) && ({_CHANGES})"
# The Jobs of a JobSet that has yet to start look like those of one with no queue.
UNPLACED_JOB_MAY_ESCAPE = (
    f"!{_is_placed('oldObject.spec')} && (object.spec.?parallelism != oldObject.spec.?parallelism"
    " || oldObject.spec.?suspend.orValue(false) && !object.spec.?suspend.orValue(false))"
)
PLACED_JOB_RESUMES = (
    f"{_is_placed('oldObject.spec')} && oldObject.spec.?suspend.orValue(false) && !object.spec.?suspend.orValue(false)"
)
SCALES_UP = "object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)"
# The mutating webhook puts the label in the selector, which never changes.
WRAPPED_SCALES_UP = (
    f"{SCALES_UP} && (request.resource.group != 'apps'"
    f" || oldObject.?status.?selector.orValue('').contains('{POD_SET}='))"
)

"""This module holds CEL match conditions that skip a validating webhook call which could only allow the request.

The API server refuses a request whose match condition fails to evaluate, so these must evaluate on any object.
"""

from kueue.api.names import OWN_PREFIX, QUEUE_NAME, SUBMITTER
from kueue.api.resources import GROUP
from kueue.api.syntax import DNS_SUBDOMAIN


def _nothing_of_ours(path: str, *but: str) -> str:
    ours = f"name.contains('{GROUP}/') || name.startsWith('{OWN_PREFIX}')"
    return f"{path}.orValue({{}}).all(name, !({ours}) || name in {list(but)})"


# The mutating call has validated a new Job. These terms check that no later webhook made it invalid.
_PLAIN_NEW_JOB = (
    "request.operation == 'CREATE'",
    "object.spec.?suspend.orValue(false)",
    "!has(object.metadata.ownerReferences)",
    "!has(object.spec.template.spec.priorityClassName)",
    f"object.metadata.?labels[?'{QUEUE_NAME}'].orValue('').matches(r'^{DNS_SUBDOMAIN}$')",
    f"object.metadata.?annotations[?'{SUBMITTER}'].orValue('') == request.userInfo.username",  # It proves that call.
    _nothing_of_ours("object.metadata.?labels", QUEUE_NAME),
    _nothing_of_ours("object.metadata.?annotations", SUBMITTER),
    _nothing_of_ours("object.spec.template.?metadata.?annotations"),
)
UNLESS_PLAIN_NEW_JOB = f"!({' && '.join(_PLAIN_NEW_JOB)})"

# A write to the status subresource cannot change the spec, and no rule validates the Finished condition.
_ONLY_FINISHES = (
    "has(request.subResource)",
    "has(object.status) && has(oldObject.status) && size(object.status) == size(oldObject.status)",
    "object.status.all(name, name in oldObject.status && (name == 'conditions'"
    " ? object.status.conditions.filter(each, each.type != 'Finished') == oldObject.status.conditions"
    " : object.status[name] == oldObject.status[name]))",
)
UNLESS_ONLY_FINISHES = f"!({' && '.join(_ONLY_FINISHES)})"

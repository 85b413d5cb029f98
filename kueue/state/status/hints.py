"""This module suggests what a mistyped name may have meant, for a job's event and for `explain`.

The job's owner reads them, so they are chosen only from what the job's namespace may use.
"""

from collections.abc import Iterable

from kueue.api.resources import WORKLOAD_PRIORITY_CLASSES
from kueue.lifecycle.priority import MissingClass
from kueue.objects import split_key
from kueue.spelling import nearest
from kueue.state.cluster import ClusterState


def local_queue_hint(state: ClusterState, key: str) -> str:
    """Return a clause to append to the message about a missing LocalQueue, or nothing if no name is close."""
    namespace, name = split_key(key)
    queues = map(split_key, state.local_queues)
    return _hint(name, (other for where, other in queues if where == namespace))


def priority_class_hint(state: ClusterState, absent: MissingClass, namespace: str) -> str:
    """Return a clause to append to the message about a missing class, or nothing if no name is close."""
    classes = state.priority_classes

    def may_use(name: str) -> bool:
        allowed = classes.policies_of({"kind": absent.kind, "name": name}).namespaces
        return allowed is None or namespace in allowed

    known = classes.of_workloads if absent.kind == WORKLOAD_PRIORITY_CLASSES.kind else classes.of_pods
    return _hint(absent.name, filter(may_use, known))


def _hint(name: str, choices: Iterable[str]) -> str:
    return f" (did you mean {meant}?)" if (meant := nearest(name, choices)) else ""

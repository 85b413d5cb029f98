"""This module defines how the manager's replicas agree on the namespaces that have a `default` LocalQueue.

They do so through the webhook configuration for jobs that have no queue label.

A namespace is *covered* when that configuration sends its unlabelled jobs to the manager. It must be covered before
its `default` LocalQueue exists, or a Pod that is made in between could never be gated. So the replica that reviews
the new LocalQueue announces it in an annotation, and waits for the leader to cover the namespace.
"""

from kueue.objects import Json, annotations_of, dig
from kueue.objects.times import parse_time

NAME_LABEL = "kubernetes.io/metadata.name"
SPREAD_SECONDS = 1.0  # This is the time allowed for every API server to load a changed configuration.

# The namespace follows this prefix. The value is when to give up, since the LocalQueue may yet be refused.
ANNOUNCEMENT_PREFIX = "default-queue.kueue-py.io/"


def announcements(configuration: Json) -> dict[str, float]:
    """Return the namespaces that are about to get a `default` LocalQueue, each with the time to give up on it."""
    return {
        name.removeprefix(ANNOUNCEMENT_PREFIX): parse_time(value)
        for name, value in annotations_of(configuration).items()
        if name.startswith(ANNOUNCEMENT_PREFIX)
    }


def covered_namespaces(configuration: Json) -> set[str]:
    entries = configuration.get("webhooks") or ()
    terms = (term for entry in entries for term in dig(entry, "namespaceSelector", "matchExpressions") or ())
    return {name for term in terms if term["key"] == NAME_LABEL and term["operator"] == "In" for name in term["values"]}

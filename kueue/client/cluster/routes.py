"""This module has the paths of the manager's visibility API.

Clients prefer the routes of LocalQueues, because a namespace's users may read those.
"""

import asyncio
from collections.abc import Iterable

from kueue.api.resources import STORED_VERSION, VISIBILITY_GROUP
from kueue.client.cluster.session import Session
from kueue.kube.client.errors import ApiError, KubeError, Undecided, Unreachable
from kueue.objects import Json, Resource, split_key

_CLUSTER_ROUTES = Resource(VISIBILITY_GROUP, STORED_VERSION, "clusterqueues", "ClusterQueue", namespaced=False)
ROUTES = Resource(VISIBILITY_GROUP, STORED_VERSION, "localqueues", "LocalQueue")
SCHEDULERS = Resource(VISIBILITY_GROUP, STORED_VERSION, "schedulers", "Scheduler", namespaced=False)
SCHEDULER = "default"


async def ask_each(
    session: Session, queues: Iterable[str], route: str, **params: str
) -> tuple[dict[str, Json], KubeError | None]:
    """Read one route of several LocalQueues at once. Return the replies by key, and the last error if some failed."""
    keys = sorted(set(queues))
    reads = (session.read(ROUTES.path(*split_key(key), route), **params) for key in keys)
    replies: dict[str, Json] = {}
    error = None
    for key, reply in zip(keys, await asyncio.gather(*reads, return_exceptions=True), strict=True):
        if isinstance(reply, dict):
            replies[key] = reply
        elif isinstance(reply, ApiError | Undecided) and not isinstance(reply, Unreachable):
            error = reply
        else:
            raise reply
    return replies, error


def queue_path(key: str, route: str) -> str:
    """Return the path of a queue's route. A key with no namespace names a ClusterQueue."""
    return (ROUTES if "/" in key else _CLUSTER_ROUTES).path(*split_key(key), route)

"""What the manager's visibility API knows. LocalQueues' routes are preferred: a namespace's users may read them."""

from collections.abc import Iterable

from kueue.api.resources import STORED_VERSION, VISIBILITY_GROUP
from kueue.cli.client.session import NotServed, Session
from kueue.kube.client.errors import ApiError, KubeError, NotFound, Undecided, Unreachable
from kueue.objects import Json, Resource, make_key, split_key

_CLUSTER_ROUTES = Resource(VISIBILITY_GROUP, STORED_VERSION, "clusterqueues", "ClusterQueue", namespaced=False)
ROUTES = Resource(VISIBILITY_GROUP, STORED_VERSION, "localqueues", "LocalQueue")
_LONGEST_PAGE = "100000"


async def positions(session: Session, queues: Iterable[str]) -> tuple[dict[str, int], KubeError | None]:
    """Each waiting Workload's place in its LocalQueue, from 0, and the reason if some are missing."""
    replies, error = await ask_each(session, queues, "pendingworkloads", limit=_LONGEST_PAGE)
    return {
        make_key(split_key(queue)[0], item["metadata"]["name"]): item.get("positionInLocalQueue", 0)
        for queue, reply in replies.items()
        for item in reply.get("items") or ()
    }, error


async def quotas(session: Session, queues: Iterable[str]) -> tuple[dict[str, Json], KubeError | None]:
    """The LocalQueueQuota of each queue, and the reason if some are missing. The original Kueue serves none."""
    return await ask_each(session, queues, "quota")


async def ask_each(
    session: Session, queues: Iterable[str], route: str, **params: str
) -> tuple[dict[str, Json], KubeError | None]:
    import asyncio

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
    """A key with no namespace is a ClusterQueue's."""
    return (ROUTES if "/" in key else _CLUSTER_ROUTES).path(*split_key(key), route)


async def history(session: Session, namespace: str, route: str, since: int, until: int) -> Json:
    """The whole `usage` or `runs` of a namespace, or of the cluster if it is empty."""
    path = queue_path(make_key(namespace, "-"), route)
    try:
        reply = await session.read(path, since=str(since), until=str(until))
        while after := reply.pop("continue", None):
            more = await session.read(path, since=str(since), until=str(until), after=str(after))
            reply = more | {"items": reply["items"] + more["items"]}
    except NotFound as error:
        raise NotServed("this cluster's manager keeps no record of runs, or its visibility API is off") from error
    return reply

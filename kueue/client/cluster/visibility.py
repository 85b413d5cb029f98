"""This module reads queues and drains from the manager's visibility API."""

from collections.abc import Iterable

from kueue.client.cluster.replies import Reply, read_reply
from kueue.client.cluster.routes import SCHEDULER, SCHEDULERS, ask_each, queue_path
from kueue.client.cluster.session import Session
from kueue.client.errors import NotServed
from kueue.kube.client.errors import KubeError, NotFound
from kueue.objects import Json, make_key, split_key
from kueue.visibility.replies.queues import (
    DrainList,
    LocalQueueQuota,
    PendingWorkload,
    PendingWorkloadsSummary,
    WaitingList,
)

_LONGEST_PAGE = 100_000


async def positions(session: Session, queues: Iterable[str]) -> tuple[dict[str, int], KubeError | None]:
    """Return each waiting Workload's position in its LocalQueue, from 0, and the error if some are missing."""
    replies, error = await ask_each(session, queues, "pendingworkloads", limit=str(_LONGEST_PAGE))
    return {
        make_key(split_key(queue)[0], item.metadata.name): item.position_in_local_queue
        for queue, reply in replies.items()
        for item in read_pending_workloads(reply).items
    }, error


async def pending(session: Session, queue: str, limit: int = _LONGEST_PAGE) -> list[PendingWorkload]:
    """Return the Workloads that wait in a LocalQueue, given by its key, or in a ClusterQueue. Kueue serves this too."""
    return read_pending_workloads(await session.read(queue_path(queue, "pendingworkloads"), limit=str(limit))).items


def read_pending_workloads(reply: Json) -> PendingWorkloadsSummary:
    """Read our reply or Kueue's. Kueue is written in Go, which may encode an empty list as null."""
    return read_reply(PendingWorkloadsSummary, reply | {"items": reply.get("items") or []}).body


async def quotas(session: Session, queues: Iterable[str]) -> tuple[dict[str, LocalQueueQuota], KubeError | None]:
    """Return the quota of each LocalQueue, and the error if some are missing. Kueue does not serve this route."""
    replies, error = await ask_each(session, queues, "quota")
    # A manager of version 0.1.0 does not count stopping Pods.
    return {key: read_reply(LocalQueueQuota, {"stoppingPods": 0} | each).body for key, each in replies.items()}, error


async def waiting(session: Session, queue: str, offset: int, limit: int) -> Reply[WaitingList]:
    reply = await session.read(queue_path(queue, "waiting"), offset=str(offset), limit=str(limit))
    return read_reply(WaitingList, reply)


async def drains(session: Session) -> DrainList:
    try:
        return read_reply(DrainList, await session.read(SCHEDULERS.path("", SCHEDULER, "drains"))).body
    except NotFound as error:
        message = "this cluster's manager knows no drains, or its visibility API is off; then use --wait=false"
        raise NotServed(message) from error

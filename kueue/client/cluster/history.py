"""This module reads usage, budgets and runs from the manager's record of runs."""

import time
from functools import partial

from kueue.client.cluster.replies import Reply, read_reply
from kueue.client.cluster.retries import retry_while_busy
from kueue.client.cluster.routes import queue_path
from kueue.client.cluster.session import Session
from kueue.client.errors import NotServed
from kueue.kube.client.errors import NotFound
from kueue.objects import Json, make_key
from kueue.visibility.replies.usage import RunList, Usage


async def usage(session: Session, namespace: str, since: int, until: int) -> Reply[Usage]:
    return read_reply(Usage, await _history(session, namespace, "usage", since, until))


async def budgets(session: Session, namespace: str) -> Reply[Usage]:
    """Return the usage of an empty period. It still lists the budgets, and the manager reads few runs for it."""
    now = int(time.time())
    return await usage(session, namespace, now, now)


async def runs(session: Session, namespace: str, since: int, until: int) -> Reply[RunList]:
    return read_reply(RunList, await _history(session, namespace, "runs", since, until))


async def _history(session: Session, namespace: str, route: str, since: int, until: int) -> Json:
    """Read every page of `usage` or `runs` for a namespace, or for the cluster if `namespace` is empty."""
    read = partial(session.read, queue_path(make_key(namespace, "-"), route), since=str(since), until=str(until))
    try:
        reply = await retry_while_busy(session, read)
        while after := reply.pop("continue", None):
            more = await retry_while_busy(session, partial(read, after=str(after)))
            reply = more | {"items": reply["items"] + more["items"]}
    except NotFound as error:
        raise NotServed("this cluster's manager keeps no record of runs, or its visibility API is off") from error
    return reply

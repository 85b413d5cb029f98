"""This module asks the manager for explanations, forecasts and plans."""

import asyncio
from collections.abc import Iterable
from functools import partial

from kueue.analysis.plan.request import ObjectList
from kueue.api.resources import STORED_VERSION, VISIBILITY_GROUP
from kueue.client.cluster.replies import Reply, read_reply
from kueue.client.cluster.retries import retry_while_busy
from kueue.client.cluster.routes import ROUTES, SCHEDULER, SCHEDULERS, ask_each
from kueue.client.cluster.session import Session
from kueue.client.errors import NotServed
from kueue.kube.client.errors import KubeError, NotFound
from kueue.objects import Resource, make_key, split_key
from kueue.visibility.replies.what_if import Plan, WorkloadExplanation, WorkloadForecast

_WORKLOADS = Resource(VISIBILITY_GROUP, STORED_VERSION, "workloads", "Workload")
_CATCH_UP_SECONDS = (0.1, 0.4, 1.5)


def lacks_route(error: KubeError) -> bool:
    """Return True if a 404 is about the route itself, and not about the object that was asked for."""
    return isinstance(error, NotFound) and not error.details.get("name")


async def explanation(session: Session, workload: str, *, forecast: bool = False) -> Reply[WorkloadExplanation]:
    """Return the explanation for a Workload's key.

    A 404 is retried, because the manager may see a new Workload a moment after the user does.
    """
    path = _WORKLOADS.path(*split_key(workload), "explanation")
    read = partial(session.read, path, forecast="1") if forecast else partial(session.read, path)
    for pause in _CATCH_UP_SECONDS:
        try:
            return read_reply(WorkloadExplanation, await retry_while_busy(session, read))
        except NotFound as error:
            if lacks_route(error):
                raise NotServed("this cluster's Kueue serves no explanations") from error
            await asyncio.sleep(pause)
    return read_reply(WorkloadExplanation, await retry_while_busy(session, read))


async def forecasts(
    session: Session, queues: Iterable[str]
) -> tuple[dict[str, Reply[WorkloadForecast]], KubeError | None]:
    """Return the forecast for each waiting Workload of some LocalQueues, and the error if some are missing."""
    replies, error = await ask_each(session, queues, "forecast")
    items = {
        make_key(split_key(queue)[0], item["name"]): read_reply(WorkloadForecast, item | {"madeAt": reply["madeAt"]})
        for queue, reply in replies.items()
        for item in reply["items"]
    }
    return items, error


async def plan(session: Session, request: ObjectList, local_queue: str = "") -> Reply[Plan]:
    """Ask for a plan for the whole cluster, or for as much of it as the users of a LocalQueue may see."""
    path = ROUTES.path(*split_key(local_queue), "plan") if local_queue else SCHEDULERS.path("", SCHEDULER, "plan")
    send = partial((await session.client()).request, "POST", path, body=request.to_json())
    return read_reply(Plan, await retry_while_busy(session, send))


async def serves_plans(session: Session) -> bool:
    try:
        served = await session.read(f"/apis/{SCHEDULERS.api_version}")
    except NotFound:
        return False
    return any(each["name"] == f"{SCHEDULERS.plural}/plan" for each in served["resources"])

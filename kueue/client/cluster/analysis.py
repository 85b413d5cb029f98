"""This module asks the manager for explanations, forecasts and plans."""

import asyncio
import random
import time
from collections.abc import Iterable
from http import HTTPStatus

from kueue.analysis.plan.request import ObjectList
from kueue.api.resources import STORED_VERSION, VISIBILITY_GROUP
from kueue.client.cluster.replies import Reply, read_reply
from kueue.client.cluster.routes import ROUTES, SCHEDULER, SCHEDULERS, ask_each
from kueue.client.cluster.session import Session
from kueue.client.errors import NotServed
from kueue.kube.client.errors import ApiError, KubeError, NotFound
from kueue.objects import Json, Resource, make_key, split_key
from kueue.visibility.replies.what_if import Plan, WorkloadExplanation, WorkloadForecast

_WORKLOADS = Resource(VISIBILITY_GROUP, STORED_VERSION, "workloads", "Workload")
_CATCH_UP_SECONDS = (0.1, 0.4, 1.5)
BUSY_SECONDS = 60.0  # This is how long to go on asking a manager that has too many explanations under way.
LONGEST_BUSY_PAUSE = 2.0


def lacks_route(error: KubeError) -> bool:
    """Return True if a 404 is about the route itself, and not about the object that was asked for."""
    return isinstance(error, NotFound) and not error.details.get("name")


async def explanation(session: Session, workload: str, *, forecast: bool = False) -> Reply[WorkloadExplanation]:
    """Return the explanation for a Workload's key.

    A 404 is retried, because the manager may see a new Workload a moment after the user does.
    """
    path = _WORKLOADS.path(*split_key(workload), "explanation")
    asked = {"forecast": "1"} if forecast else {}
    for pause in _CATCH_UP_SECONDS:
        try:
            return read_reply(WorkloadExplanation, await _read_in_turn(session, path, asked))
        except NotFound as error:
            if lacks_route(error):
                raise NotServed("this cluster's Kueue serves no explanations") from error
            await asyncio.sleep(pause)
    return read_reply(WorkloadExplanation, await _read_in_turn(session, path, asked))


async def _read_in_turn(session: Session, path: str, params: dict[str, str]) -> Json:
    """Outlast a crowd. The transport retries a 429 only for some seconds, and in step with everyone else it refused."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            return await session.read(path, "application/json", **params)
        except ApiError as error:
            if error.code != HTTPStatus.TOO_MANY_REQUESTS or time.monotonic() > deadline:
                raise
        await asyncio.sleep(random.uniform(0, LONGEST_BUSY_PAUSE))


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
    return read_reply(Plan, await (await session.client()).request("POST", path, body=request.to_json()))


async def serves_plans(session: Session) -> bool:
    try:
        served = await session.read(f"/apis/{SCHEDULERS.api_version}")
    except NotFound:
        return False
    return any(each["name"] == f"{SCHEDULERS.plural}/plan" for each in served["resources"])

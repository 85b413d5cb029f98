"""Explanations, forecasts and plans from the manager."""

import time
from collections.abc import Iterable

import click

from kueue.api.resources import STORED_VERSION, VISIBILITY_GROUP
from kueue.cli.client import visibility
from kueue.cli.client.session import Session
from kueue.cli.text import age
from kueue.kube.client.errors import KubeError, NotFound
from kueue.objects import Json, Resource, make_key, split_key
from kueue.objects.times import parse_time

SCHEDULERS = Resource(VISIBILITY_GROUP, STORED_VERSION, "schedulers", "Scheduler", namespaced=False)
SCHEDULER = "default"
_WORKLOADS = Resource(VISIBILITY_GROUP, STORED_VERSION, "workloads", "Workload")
_CATCH_UP_SECONDS = (0.1, 0.4, 1.5)
_NOTABLE_AGE = 5
_BASES = {"DeclaredMaximum": "declared maximum execution times", "SimilarJobs": "the run times of similar jobs"}
_UNKNOWN = {
    "NoRunTimes": "the jobs in its way declare no maximum execution time, and too few like them have finished",
    "NotByWaiting": "waiting alone will not start it",
    "TooFarBack": "it is further back than the forecast reaches",
    "TooNew": "it came after the last forecast",
    "BeingMade": "a forecast is being made. Ask again in a few seconds, or wait for it with --forecast",
}


def lacks_route(error: KubeError) -> bool:
    """As opposed to the object that was asked about."""
    return isinstance(error, NotFound) and not error.details.get("name")


async def explanation(session: Session, workload: str, *, forecast: bool = False) -> Json:
    """The WorkloadExplanation for a key. The manager may hear of a new Workload a moment after the user."""
    import asyncio

    path = _WORKLOADS.path(*split_key(workload), "explanation")
    asked = {"forecast": "1"} if forecast else {}
    for pause in _CATCH_UP_SECONDS:
        try:
            return await session.read(path, "application/json", **asked)
        except NotFound as error:
            if lacks_route(error):
                raise click.ClickException("this cluster's Kueue serves no explanations") from error
            await asyncio.sleep(pause)
    return await session.read(path, "application/json", **asked)


async def forecasts(session: Session, queues: Iterable[str]) -> tuple[dict[str, Json], KubeError | None]:
    """Each waiting Workload's entry in its LocalQueue's forecast, by key, and the reason if some are missing."""
    replies, error = await visibility.ask_each(session, queues, "forecast")
    items = {
        make_key(split_key(queue)[0], item["name"]): item | {"madeAt": reply["madeAt"]}
        for queue, reply in replies.items()
        for item in reply["items"]
    }
    return items, error


async def plan(session: Session, objects: list[Json], local_queue: str = "") -> Json:
    """For the whole cluster, or as the users of a LocalQueue may see it."""
    path = (
        visibility.ROUTES.path(*split_key(local_queue), "plan")
        if local_queue
        else SCHEDULERS.path("", SCHEDULER, "plan")
    )
    return await (await session.client()).request("POST", path, body={"items": objects})


async def serves_plans(session: Session) -> bool:
    try:
        served = await session.read(f"/apis/{SCHEDULERS.api_version}")
    except NotFound:
        return False
    return any(each["name"] == f"{SCHEDULERS.plural}/plan" for each in served["resources"])


def short_forecast(item: Json | None) -> str:
    """`12m (8m-20m)`."""
    if item is None or "unknown" in item:
        return "unknown"
    now = time.time()
    expected, earliest, latest = (
        age(parse_time(item[field]) - now) if field in item else "?" for field in ("expected", "earliest", "latest")
    )
    expected = "now" if expected == age(0) else expected
    return expected if earliest == latest else f"{expected} ({earliest}-{latest})"


def long_forecast(item: Json | None) -> str:
    item = item or {"unknown": "TooNew"}
    if "unknown" in item:
        return f"Start: unknown; {item.get('message') or _UNKNOWN[item['unknown']]}."
    since = time.time() - parse_time(item["madeAt"])
    made = f" This was forecast {age(since)} ago." if since > _NOTABLE_AGE else ""
    when = short_forecast(item)
    bases = " and ".join(words for basis, words in _BASES.items() if basis in item["basis"])
    sooner = " It may be sooner: some jobs in its way have no known run time." if "Unknown" in item["basis"] else ""
    when = when if when.startswith("now") else f"in {when}"
    return f"Start: {when}{f', from {bases}' if bases else ''}.{sooner}{made}"

"""This module handles the routes that run the scheduler on a copy of its state: explanations, forecasts and plans."""

from kueue.objects import Json, split_key
from kueue.objects.times import format_time
from kueue.visibility.route import IntegerParameter, Query

WITH_FORECAST = (
    IntegerParameter("forecast", "1 adds the latest forecast, and never waits for that of a long queue.", 0, 1),
)


async def of_workload(query: Query) -> Json:
    explanation = await query.what_if.explanation(query.user, query.key)
    reply = explanation.to_json()
    if query.parameters["forecast"] and explanation.position is not None:
        reply["forecast"] = await query.what_if.latest_start(query.key)
    return reply


async def of_local_queue(query: Query) -> Json:
    forecasts = await query.what_if.forecasts()
    return {"madeAt": format_time(forecasts.made_at), "items": forecasts.of_local_queue(query.key)}


async def of_objects(query: Query) -> Json:
    return await query.what_if.plan(query.user, query.body, only=split_key(query.key)[0])

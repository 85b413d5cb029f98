"""The replies that come from running the engine on a copy: explanations, forecasts and plans."""

import orjson

from kueue.objects import Json, split_key
from kueue.objects.times import format_time
from kueue.visibility.route import Count, Query, Reply
from kueue.visibility.schema import integer, record, records, text, texts

_START = {
    "name": text("The Workload's name."),
    "expected": text("The median of the times at which it got quota."),
    "earliest": text("The start of the range."),
    "latest": text("The end of the range. Absent if it is open."),
    "basis": texts("The run times that it rests on: DeclaredMaximum, SimilarJobs, Unknown. Empty if it can start now."),
    "unknown": text("Instead of all those, why there is no forecast: NoRunTimes, NotByWaiting or TooFarBack."),
}
_MADE_AT = {"madeAt": text("When the queues were played forward.")}
_OWN_START = {
    **_START,
    **_MADE_AT,
    "unknown": text("As in a LocalQueue's forecast, or TooNew, BeingMade or Refused."),
    "message": text("Why it was refused."),
}
WITH_FORECAST = (Count("forecast", "1 adds the latest forecast, and never waits for that of a long queue.", 0, 1),)
_SHORTFALL = {
    "flavor": text("The ResourceFlavor."),
    "resource": text("The resource."),
    "requested": text("What the Workload needs."),
    "missing": text("How much of that it cannot have."),
}
_CHANGE = {
    "summary": text("One sentence."),
    "steps": texts("The steps, which the engine has tried together. Empty if none is needed, or none was found."),
    "victims": integer("How many Workloads it would then preempt."),
}
_EXPLANATION = {
    "state": text("Waiting, QuotaReserved, Admitted, Evicted, Stopped or Finished."),
    "reason": text("One word, which changes with the cause and not with the figures."),
    "summary": text("One sentence."),
    "details": texts("Further sentences."),
    "positionInClusterQueue": integer("From 0. Absent if it is in no line."),
    "time": text("What its reason names: a reserved start, a deadline, the end of a protection or of a period."),
    "shortfalls": records("The binding resources of each flavor, with amounts as quantities.", _SHORTFALL),
    "change": record("The smallest change that would start it now.", _CHANGE),
    "forecast": record("When it will start, if that was asked and it is in a line.", _OWN_START, tuple(_OWN_START)),
}
EXPLANATION = Reply(
    "WorkloadExplanation",
    record(
        "Why a Workload is not running.",
        _EXPLANATION,
        ("positionInClusterQueue", "time", "shortfalls", "change", "forecast"),
    ),
)

_FORECAST = {
    **_MADE_AT,
    "items": records("The Workloads that waited then, the soonest first.", _START, optional=tuple(_START)[1:]),
}
FORECAST = Reply(
    "LocalQueueForecast", record("When a LocalQueue's Workloads will start, if no more arrive.", _FORECAST)
)

_NAMED = {"namespace": text("Its namespace."), "name": text("Its name.")}
_JOB = {
    "kind": text("Its kind."),
    **_NAMED,
    "outcome": text("Starts, Waits or NotQueued."),
    "workloads": integer("How many Workloads it gets. A group of Pods is one job, named as its first Pod."),
    "starts": integer("How many of those would get quota at once."),
    "message": text("Where, or why."),
    "details": texts("More on why it waits."),
    "expectedStart": text("For one that waits, when all its Workloads have quota, where that can be told."),
}
_STARTED = {**_NAMED, "clusterQueue": text("Where it gets quota."), "flavors": texts("Its flavors.")}
_EVICTED = {
    **_NAMED,
    "clusterQueue": text("Where it has quota."),
    "reason": text("The reason of its Preempted condition, or LocalQueueStopped, ClusterQueueStopped or Drained."),
    "drain": text("The kind and name of the drained object."),
    "time": text("When, unless it has ended by then. Absent if it is at once."),
    "preemptor": text("The Workload that preempts it, as namespace/name."),
}
_WAITS = {
    "localQueue": text("As namespace/name. Absent in the entry that sums up other namespaces."),
    "sooner": integer("The Workloads that would start sooner."),
    "later": integer("Those that would start later."),
    "unchanged": integer("Those that would start at the same time."),
    "unknown": integer("Those that have no forecast with the change, or none without it."),
    "meanShiftSeconds": integer("Over those that are known. Negative is sooner."),
}
_PLAN = {
    "jobs": records("The new jobs and Workloads.", _JOB, ("details", "expectedStart")),
    "starts": records("Waiting Workloads that would get quota at once. At most 1,000.", _STARTED),
    "evictions": records(
        "Workloads that would lose their quota. At most 1,000.", _EVICTED, ("drain", "time", "preemptor")
    ),
    "totalStarts": integer("Those that are not listed included."),
    "totalEvictions": integer("Those that are not listed included."),
    "waits": records("How the waits would move, by LocalQueue.", _WAITS, ("localQueue", "meanShiftSeconds")),
    "warnings": texts("Queues that would be inactive or past a quota or budget, and Workloads that could never fit."),
    "ignored": texts("The objects of kinds that the plan does not look at."),
}
PLAN = Reply("Plan", record("What applying some objects would do. What happens anyway is left out.", _PLAN))
OBJECTS = record(
    "A List.", {"items": {"type": "array", "description": "The objects, each whole.", "items": {"type": "object"}}}
)


async def of_workload(query: Query) -> Json:
    reply = await query.oracle.explanation(query.user, query.key)
    if query.parameters["forecast"] and "positionInClusterQueue" in reply:
        reply["forecast"] = await query.oracle.latest_start(query.key)
    return reply


async def of_local_queue(query: Query) -> Json:
    forecasts = await query.oracle.forecasts()
    return {"madeAt": format_time(forecasts.made_at), "items": orjson.Fragment(forecasts.items.get(query.key, b"[]"))}


async def of_objects(query: Query) -> Json:
    return await query.oracle.plan(query.user, query.body, only=split_key(query.key)[0])

"""The record of runs, summed or one by one. Through a LocalQueue, other namespaces' work shows only as totals."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable

import orjson

from kueue.answers.budgets import standings
from kueue.answers.usage import Sums, describe
from kueue.cluster.runs.pages import RUNS_IN_A_PAGE
from kueue.cluster.runs.run import Run
from kueue.cluster.runs.totals import Total
from kueue.kube.rate import in_slices
from kueue.objects import Json, split_key
from kueue.objects.times import format_time
from kueue.visibility.places import Places
from kueue.visibility.refusal import RefusalError
from kueue.visibility.route import Count, Query, Reply
from kueue.visibility.schema import boolean, integer, record, records, text

EVERY = "-"  # In place of a queue's name. No object can have it.

PERIOD = (
    Count("since", "The period's start, in seconds since 1970.", default=0, most=2**32),
    Count("until", "Its end. By default, now.", default=2**32, most=2**32),
)
PAGING = (*PERIOD, Count("after", "The `continue` of the reply before.", default=0))


def _number(description: str) -> Json:
    return {"type": "number", "format": "double", "description": description}


_WHOSE = {
    "namespace": text("The namespace."),
    "localQueue": text("The LocalQueue."),
    "user": text("Who queued the work. Empty if that is not known."),
}
_WHAT = {
    "clusterQueue": text("The ClusterQueue."),
    "flavor": text("The ResourceFlavor."),
    "resource": text("The resource."),
}
_SUMS = {
    "runs": integer("The runs that held it in the period."),
    "evictions": integer("Those of them that ended in an eviction within the period."),
    "resourceSeconds": _number("Whole units (cores, bytes, devices) times the seconds held within the period."),
    "borrowedSeconds": _number("The part of that which was borrowed when its run began."),
}
_BUDGET = {
    "kind": text("LocalQueue or ClusterQueue."),
    "namespace": text("Empty for a ClusterQueue."),
    "name": text("The queue's name."),
    "resource": _WHAT["resource"],
    "limitSeconds": _number("Whole units times seconds, for each period."),
    "spentSeconds": _number("In this period, until now. Running work can take it past the limit."),
    "leftSeconds": _number("The limit, less what is spent and what running jobs still declare. Never negative."),
    "period": text("day, week or month, in UTC."),
    "renews": text("When the next period begins."),
    "whenSpent": text("hold or idle-only."),
}
USAGE = Reply(
    "Usage",
    record(
        "Who held which quota in a period.",
        {
            "items": records("One entry for each queue, user, flavor and resource.", _WHOSE | _WHAT | _SUMS),
            "others": records("The rest of the use of the same ClusterQueues, as totals.", _WHAT | _SUMS),
            "budgets": records("Those of the same queues, as they stand now, whatever the period asked for.", _BUDGET),
            "estimated": boolean("True if the period cuts a day that is kept only as totals, which counts in part."),
            "completeSince": text("Runs that ended before this are not in the sums. Absent if every run is."),
        },
        optional=("estimated", "completeSince"),
    ),
)
_HELD = {
    "flavor": _WHAT["flavor"],
    "resource": _WHAT["resource"],
    "amount": text("The quantity that it was given."),
    "borrowed": text("The part of that which lay above the ClusterQueue's nominal quota."),
    "resourceSeconds": _number("Whole units times seconds, less what finished Pods gave back early."),
}
_RUN = {
    **_WHOSE,
    "clusterQueue": _WHAT["clusterQueue"],
    "workload": text("The Workload's name."),
    "job": text("The kind and name of its job, if it has just one."),
    "priority": integer("Its priority at the start."),
    "pods": integer("The Pods that it was given quota for."),
    "maximumExecutionSeconds": integer("Its declared limit. Absent if it had none."),
    "submitted": text("When the Workload was made."),
    "start": text("When it was given quota."),
    "end": text("When it gave the quota back. Now, if it has not."),
    "cause": text("`Running`, `Deleted`, or the reason why it finished or was evicted."),
    "evicted": boolean("Whether an eviction ended it."),
    "resources": records("What it held.", _HELD),
}
RUNS = Reply(
    "RunList",
    record(
        "The runs that overlap a period.",
        {
            "items": records("Roughly in the order in which they ended.", _RUN, ("maximumExecutionSeconds",)),
            "continue": integer("Pass it as `after` to get more. Absent at the end."),
            "completeSince": text("Runs that ended before this have made room for newer ones. Absent if none has."),
        },
        optional=("continue", "completeSince"),
    ),
)


class _Turns:
    """One reading at a time, so that readers together take no more of the event loop than one does."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._places = Places("readings of the record of runs")

    @contextlib.asynccontextmanager
    async def take(self, query: Query) -> AsyncIterator[None]:
        if not query.picture.runs.loaded:
            raise RefusalError(503, "ServiceUnavailable", "this replica is still reading the record of runs")
        with self._places.take(query.user):
            async with self._lock:
                yield


_TURNS = _Turns()


async def summed(query: Query) -> Json:
    since, until = query.parameters["since"], query.parameters["until"]
    asked, shared = _asked(query), _queues(query) if "/" in query.key else set()
    own, others = Sums(since, until), Sums(since, until)
    async with _TURNS.take(query):
        totals, parts = query.picture.runs.daily_totals(since), query.picture.runs.parts(since, time.time())
        async for total in in_slices(totals):
            if asked(total):
                own.add_total(total, (total.namespace, total.local_queue, total.user))
            elif total.cluster_queue in shared:
                others.add_total(total, ())
        for _, runs in parts:
            async for run in in_slices(runs):
                if asked(run):
                    own.add(run, (run.namespace, run.local_queue, run.user))
                elif run.cluster_queue in shared:
                    others.add(run, ())
    return {
        "items": own.entries(tuple(_WHOSE)),
        "others": others.entries(()),
        "budgets": list(standings(query.picture.engine, _queues(query), time.time())),
        **({"estimated": True} if own.is_estimate or others.is_estimate else {}),
        **_completeness(query.picture.runs.totals_complete_since),
    }


async def listed(query: Query) -> Json:
    since, until, asked = query.parameters["since"], query.parameters["until"], _asked(query)
    items: list[orjson.Fragment] = []
    async with _TURNS.take(query):
        parts = [part for part in query.picture.runs.parts(since, time.time()) if part[0] > query.parameters["after"]]
        for number, runs in parts:
            async for run in in_slices(runs):
                if run.end >= since and run.start < until and asked(run):
                    items.append(orjson.Fragment(orjson.dumps(describe(run))))
            if len(items) >= RUNS_IN_A_PAGE and number != parts[-1][0]:
                return {"items": items, "continue": number, **_completeness(query.picture.runs.complete_since)}
    return {"items": items, **_completeness(query.picture.runs.complete_since)}


def _asked(query: Query) -> Callable[[Run | Total], bool]:
    namespace, name = split_key(query.key)
    if namespace:
        return lambda run: run.namespace == namespace and name in (EVERY, run.local_queue)
    return lambda run: name in (EVERY, run.cluster_queue)


def _queues(query: Query) -> set[str]:
    """The keys of the queues that are asked about, and of those of the other kind that go with them."""
    picture, (namespace, name) = query.picture, split_key(query.key)
    if not namespace:
        names = set(picture.cluster_queues) if name == EVERY else {name}
        return names | {key for each in names for key in picture.local_queues_by_cluster_queue[each]}
    keys = {
        key for key in picture.local_queues if split_key(key)[0] == namespace and name in (EVERY, split_key(key)[1])
    }
    return keys | {behind for key in keys if (behind := picture.cluster_queue_behind(key))}


def _completeness(since: int | None) -> Json:
    return {} if since is None else {"completeSince": format_time(since)}

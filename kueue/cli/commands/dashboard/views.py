"""What the dashboard's page asks for. Each view is a few reads with the user's own rights, of a bounded size."""

import re
import time
from collections.abc import Mapping
from heapq import nlargest
from operator import itemgetter

import click

from kueue.api import syntax
from kueue.api.resources import LOCAL_QUEUES, WORKLOADS
from kueue.cli.client import analysis, quota_reader, visibility
from kueue.cli.client.session import Session
from kueue.cli.client.workloads import flavors_of, request_of, state_of
from kueue.cli.output import budgets
from kueue.cli.quota_tree import QuotaNode, counts_of
from kueue.dashboard.server import View, ViewError
from kueue.dashboard.timeline import timeline
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, dig, key_of, split_key
from kueue.quantity import format_amount

PAGE = 25
FORECAST_SECONDS = 10
LOOK_BACK = 86400  # For the runs of a Workload that is gone.
Asked = Mapping[str, str]


class Views:
    """An empty namespace stands for the whole cluster."""

    def __init__(self, session: Session, namespace: str) -> None:
        self._session = session
        self._namespace = namespace
        self._forecasts: dict[str, Json] = {}
        self._forecast_queues: set[str] = set()
        self._forecasts_expire = 0.0

    def by_name(self) -> dict[str, View]:
        of_queues = (self.overview, self.budgets, self.waiting, self.starts, self.timeline)
        views = (*of_queues, self.workload, self.explanation, self.runs)
        return {view.__name__: _with_page_errors(view) for view in views}

    async def overview(self, _asked: Asked) -> Json:
        queues = await self._session.list(LOCAL_QUEUES, self._namespace)
        if self._namespace:
            trees = await quota_reader.read_local_queues(self._session, queues)
        else:
            trees = await quota_reader.read_hierarchy(self._session)
        local = [
            {"name": key_of(each), "clusterQueue": dig(each, "spec", "clusterQueue"), "waiting": counts_of(each)[0]}
            for each in queues
        ]
        return {"namespace": self._namespace, "trees": [_drawable(tree) for tree in trees], "localQueues": local}

    async def budgets(self, _asked: Asked) -> Json:
        """Those that are nearest to spent."""
        items = await budgets.read(self._session, self._namespace)
        rows = [{"cells": budgets.table_row(each), "share": _share_spent(each)} for each in items]
        return {"headings": budgets.HEADINGS, "total": len(rows), "rows": nlargest(PAGE, rows, itemgetter("share"))}

    async def waiting(self, asked: Asked) -> Json:
        path = visibility.queue_path(_key(asked.get("queue")), "waiting")
        return await self._session.read(path, offset=str(_count(asked, "offset")), limit=str(PAGE)) | {"page": PAGE}

    async def starts(self, asked: Asked) -> Json:
        """A queue's whole forecast is fetched once for many pages."""
        queues, workloads = ({*map(_key, asked.get(name, "").split())} for name in ("queues", "workloads"))
        if time.monotonic() > self._forecasts_expire:
            self._forecasts, self._forecast_queues = {}, set()
        if missing := queues - self._forecast_queues:
            found, error = await analysis.forecasts(self._session, missing)
            if error:
                raise error
            if not self._forecast_queues:
                self._forecasts_expire = time.monotonic() + FORECAST_SECONDS
            self._forecasts, self._forecast_queues = self._forecasts | found, self._forecast_queues | missing
        items = {key: self._forecasts.get(key) for key in workloads}
        return {
            key: {"short": analysis.short_forecast(item), "long": analysis.long_forecast(item)}
            for key, item in items.items()
        }

    async def timeline(self, asked: Asked) -> Json:
        until = int(time.time()) + 1
        since = until - min(max(_count(asked, "seconds"), 60), LOOK_BACK)
        runs = (await visibility.history(self._session, self._namespace, "runs", since, until))["items"]
        return timeline(runs, since, until)

    async def workload(self, asked: Asked) -> Json:
        obj = await self._find(asked)
        if obj is None:
            return {"state": "deleted"}
        workload = Workload(obj)
        return {
            "state": state_of(workload),
            "job": workload.job,
            "user": workload.submitter,
            "localQueue": workload.local_queue,
            "clusterQueue": workload.cluster_queue,
            "priority": workload.priority,
            "created": workload.metadata["creationTimestamp"],
            "requests": {name: format_amount(name, amount) for name, amount in request_of(workload).items()},
            "flavors": flavors_of(workload),
            "conditions": workload.status.get("conditions") or [],
        }

    async def explanation(self, asked: Asked) -> Json:
        return await analysis.explanation(self._session, _key(asked.get("workload"), namespaced=True))

    async def runs(self, asked: Asked) -> Json:
        namespace, name = split_key(_key(asked.get("workload"), namespaced=True))
        obj, now = await self._find(asked), int(time.time()) + 1
        since = now - LOOK_BACK if obj is None else int(Workload(obj).created_at)
        reply = await visibility.history(self._session, namespace, "runs", since, now)
        return {"items": [run for run in reply["items"] if run["workload"] == name]}

    async def _find(self, asked: Asked) -> Json | None:
        namespace, name = split_key(_key(asked.get("workload"), namespaced=True))
        return await self._session.find(WORKLOADS, name, namespace)


def _with_page_errors(view: View) -> View:
    async def guarded(asked: Asked) -> Json:
        try:
            return await view(asked)
        except click.ClickException as error:
            raise ViewError(error.format_message()) from error

    return guarded


def _key(text: str | None, *, namespaced: bool = False) -> str:
    """It becomes part of a path on the API server."""
    namespace = f"(?:{syntax.DNS_LABEL}/){'' if namespaced else '?'}"
    if not (text and len(text) < 320 and re.fullmatch(f"{namespace}(?:{syntax.DNS_SUBDOMAIN})", text)):
        raise ViewError(f"{text!r} is not the name of an object.")
    return text


def _count(asked: Asked, name: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text := asked.get(name, "0")):
        raise ViewError(f"{name} must be a whole number.")
    return int(text)


def _share_spent(budget: Json) -> float:
    return float(budget["spentSeconds"] / budget["limitSeconds"]) if budget["leftSeconds"] else 1.0


def _drawable(node: QuotaNode) -> Json:
    """As `top -o json` has it, with each bar's parts as shares of its length."""
    document = node.to_json() | {"children": [_drawable(child) for child in node.children]}
    for entry, usage in zip(document["resources"], node.resources.values(), strict=True):
        whole, borrowed = max(usage.quota or 0, usage.used, 1), min(usage.borrowed or 0, usage.used)
        entry["bar"] = {"own": (usage.used - borrowed) / whole, "borrowed": borrowed / whole}
        entry["bar"]["lent"] = (usage.lent or 0) / whole
    return document

"""This module has the dashboard's views of the record of runs: the timeline, the plot of usage, and a job's runs."""

import time
from dataclasses import dataclass

from kueue.cli.commands.dashboard.parameters import Parameters, object_key, whole_number
from kueue.client.cluster import history
from kueue.client.cluster.session import Session
from kueue.dashboard.server import ViewError
from kueue.dashboard.timeline import timeline
from kueue.dashboard.usage_plot import GROUPINGS, usage_plot
from kueue.kube.client.errors import Forbidden
from kueue.objects import Json, make_key, split_key
from kueue.objects.times import parse_time
from kueue.visibility.replies.usage import RecordedRun

LOOK_BACK = 86400  # The plots, and the runs of a deleted job, reach back at most this many seconds.
MOST_RUNS = 25
_CACHE_SECONDS = 4.0


@dataclass(frozen=True, slots=True)
class Period:
    since: int
    until: int
    runs: list[RecordedRun]


class HistoryViews:
    def __init__(self, session: Session, namespace: str) -> None:
        self._session = session
        self._namespace = namespace
        self._periods: dict[int, Period] = {}
        self._with_preemptors: dict[tuple[str, ...], RecordedRun] = {}

    async def last(self, seconds: int) -> Period:
        """Return the runs of the last `seconds`. They are cached, because several parts of a page need them."""
        now = time.time()
        self._periods = {key: each for key, each in self._periods.items() if now - each.until < _CACHE_SECONDS}
        if (period := self._periods.get(seconds)) is None:
            until = int(now) + 1
            reply = await history.runs(self._session, self._namespace, until - seconds, until)
            period = self._periods[seconds] = Period(until - seconds, until, reply.body.items)
        return period

    async def timeline(self, parameters: Parameters) -> Json:
        period = await self._asked_period(parameters)
        return timeline(period.runs, period.since, period.until)

    async def usage(self, parameters: Parameters) -> Json:
        """Return the plot of one resource's usage, for all that the user sees or for one queue."""
        period, queue = await self._asked_period(parameters), parameters.get("queue")
        grouping = parameters.get("by") or ("user" if queue or self._namespace else "queue")
        if grouping not in GROUPINGS:
            raise ViewError(f"Usage can be grouped by {', '.join(GROUPINGS)}, and not by {grouping!r}.")
        runs = [
            run
            for run in period.runs
            if not queue or queue in (run.cluster_queue, make_key(run.namespace, run.local_queue))
        ]
        return usage_plot(runs, period.since, period.until, parameters.get("resource", ""), grouping)

    async def runs(self, parameters: Parameters) -> Json:
        """Return a job's latest runs, newest first. `since` is when its Workload was made, if that still exists."""
        namespace, name = split_key(object_key(parameters.get("job"), namespaced=True))
        workload, now = parameters.get("workload"), int(time.time()) + 1
        since = whole_number(parameters, "since") or now - LOOK_BACK
        runs = [
            run
            for run in (await history.runs(self._session, namespace, since, now)).body.items
            if (run.workload == workload if workload else name in (run.workload, run.job.partition("/")[2]))
        ]
        latest = sorted(runs, key=lambda run: (run.start, run.end), reverse=True)[:MOST_RUNS]
        return {"total": len(runs), "items": [(await self._with_preemptor(run)).to_json() for run in latest]}

    async def _asked_period(self, parameters: Parameters) -> Period:
        return await self.last(min(max(whole_number(parameters, "seconds"), 60), LOOK_BACK))

    async def _with_preemptor(self, run: RecordedRun) -> RecordedRun:
        """A namespace's record hides a preemptor from elsewhere. Look it up if the user may read the whole record."""
        if not run.preemptor_hidden:
            return run
        if (identity := _identity(run)) not in self._with_preemptors:
            end = int(parse_time(run.end))
            try:
                overlapping = (await history.runs(self._session, "", end, end + 1)).body.items
            except Forbidden:
                overlapping = []
            found = (each for each in overlapping if each.preemptor and _identity(each) == identity)
            self._with_preemptors[identity] = next(found, run)
        return self._with_preemptors[identity]


def _identity(run: RecordedRun) -> tuple[str, ...]:
    return run.namespace, run.workload, run.start, run.end

"""What runs add up to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kueue.accounting.record import Record
from kueue.accounting.run import Run
from kueue.accounting.totals import Total
from kueue.analysis.forecast.run_times import PastRun
from kueue.objects import Json, make_key
from kueue.objects.times import format_time
from kueue.quantity import format_amount, in_units
from kueue.scheduler import DAY


class Sums:
    """Only the part of a run that lies within the period counts."""

    def __init__(self, since: float, until: float) -> None:
        self.is_estimate = False  # The period begins or ends within a day of which only totals are kept.
        self._since, self._until = since, until
        self._sums: defaultdict[tuple[str, ...], list[float]] = defaultdict(lambda: [0, 0, 0, 0])

    def add(self, run: Run, whose: tuple[str, ...]) -> None:
        if run.end < self._since or run.start >= self._until:
            return
        seconds = min(run.end, self._until) - max(run.start, self._since)
        for held in run.held:
            sums = self._sums[(*whose, run.cluster_queue, held.flavor, held.resource)]
            sums[0] += 1
            sums[1] += run.evicted and run.end <= self._until
            sums[2] += held.mean * seconds
            sums[3] += min(held.borrowed, held.mean) * seconds

    def add_total(self, total: Total, whose: tuple[str, ...]) -> None:
        if not (part := total.part_within(self._since, self._until)):
            return
        self.is_estimate |= any(total.start < at < total.end and at % DAY for at in (self._since, self._until))
        # A run of several days is in several totals. It counts in the one where it ends, or where the period does.
        holds_end_of_period = self._until <= total.end
        for used in total.used:
            sums = self._sums[(*whose, total.cluster_queue, used.flavor, used.resource)]
            sums[0] += used.ended + used.continuing * holds_end_of_period
            sums[1] += used.evictions
            sums[2] += used.seconds * part
            sums[3] += used.borrowed_seconds * part

    def entries(self, whose: Sequence[str]) -> list[Json]:
        """`whose` names the parts of what `add` was given."""
        return [
            dict(zip((*whose, "clusterQueue", "flavor", "resource"), key, strict=True))
            | {"runs": runs, "evictions": evictions}
            | {"resourceSeconds": in_units(key[-1], held), "borrowedSeconds": in_units(key[-1], borrowed)}
            for key, (runs, evictions, held, borrowed) in sorted(self._sums.items())
        ]


def past_runs(record: Record) -> Iterator[PastRun]:
    """The latest that ran to their own end, for forecasts."""
    for run in record.latest():
        if run.cause in ("Succeeded", "Failed"):
            yield PastRun(make_key(run.namespace, run.local_queue), run.workload, run.end - run.start)


def describe(run: Run) -> Json:
    resources = [
        {
            "flavor": held.flavor,
            "resource": held.resource,
            "amount": format_amount(held.resource, int(held.amount)),
            "borrowed": format_amount(held.resource, int(held.borrowed)),
            "resourceSeconds": in_units(held.resource, held.mean * (run.end - run.start)),
        }
        for held in run.held
    ]
    return {
        "namespace": run.namespace,
        "workload": run.workload,
        "job": run.job,
        "user": run.user,
        "localQueue": run.local_queue,
        "clusterQueue": run.cluster_queue,
        "priority": run.priority,
        "pods": run.pods,
        **({} if run.limit is None else {"maximumExecutionSeconds": run.limit}),
        "submitted": format_time(run.submitted),
        "start": format_time(run.start),
        "end": format_time(run.end),
        "cause": run.cause,
        "evicted": run.evicted,
        "resources": resources,
    }

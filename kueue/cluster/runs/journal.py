"""Runs as they begin and end, read off the changes of Workloads. Every replica keeps one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from kueue.cluster.runs.run import Held, Identity, Run, begun, ending, short_uid
from kueue.cluster.workload_facts import usage_of
from kueue.lifecycle import workload as w
from kueue.lifecycle.workload import Workload
from kueue.objects import Json
from kueue.scheduler.facts import Pair, Quota

MOST_UNSTORED = 50_000  # Past this the oldest are dropped: the API server has been refusing the pages.


@dataclass(slots=True)
class Meter:
    """An amount, summed over time."""

    level: int = 0
    since: float = 0.0
    total: float = 0.0

    def at(self, now: float) -> float:
        return self.total + self.level * max(0.0, now - self.since)

    def move(self, change: int, now: float) -> None:
        self.total, self.since = self.at(now), max(now, self.since)
        self.level += change


@dataclass(slots=True)
class _Open:
    run: Run
    returned: dict[Pair, Meter] = field(default_factory=dict)  # What finished Pods have given back.

    def level(self, held: Held) -> int:
        meter = self.returned.get(held[:2])
        return held.amount - (meter.level if meter else 0)

    def until(self, end: float) -> Run:
        run = self.run._replace(end=max(int(end), self.run.start))
        if not self.returned or run.end == run.start:
            return run
        spared = {pair: meter.at(run.end) / (run.end - run.start) for pair, meter in self.returned.items()}
        means = (round(max(0.0, each.amount - spared.get(each[:2], 0)), 3) for each in run.held)
        return run._replace(held=tuple(each._replace(mean=mean) for each, mean in zip(run.held, means, strict=True)))


class Journal:
    def __init__(self, quotas: Callable[[str], Mapping[Pair, Quota]]) -> None:
        self.unstored: dict[Identity, Run] = {}  # Ended, and not yet seen in a page.
        self.meters: defaultdict[str, defaultdict[Pair, Meter]] = defaultdict(lambda: defaultdict(Meter))
        self.on_end: Callable[[Run], None] = lambda _: None
        self._quotas = quotas
        self._open: dict[str, _Open] = {}
        self._settled = False

    def running(self, now: float) -> Iterator[Run]:
        """Of this moment, however late they are read."""
        return (each.until(now) for each in list(self._open.values()))

    def observe(self, key: str, old: Json | None, new: Json | None, now: float) -> None:
        after, opened = None if new is None else Workload(new), self._open.get(key)
        if opened is None and (after is None or after.admission is None):
            return None
        before = None if old is None else Workload(old)
        if opened is not None:
            same = after if after is not None and short_uid(after) == opened.run.uid else None
            if same is not None and _holds_quota(same) and int(same.since(w.QUOTA_RESERVED)) == opened.run.start:
                return self._follow_returns(opened, same, now)
            self._close(key, *ending(before, same, now), now)
            if same is not None and same.finished:
                return None
        if after is not None and _holds_quota(after):
            self._begin(key, after, now)
        elif after is not None and self._settled and not (before is not None and before.finished):
            self.recover(after)
        return None

    def settle(self) -> None:
        """The first list came in any order. What is borrowed is laid to those that started last."""
        self._settled = True
        levels: defaultdict[str, defaultdict[Pair, int]] = defaultdict(lambda: defaultdict(int))
        for opened in sorted(self._open.values(), key=lambda each: each.run.start):
            below = levels[opened.run.cluster_queue]
            opened.run = self._with_borrowing(opened.run, below)
            for held in opened.run.held:
                below[held[:2]] += opened.level(held)

    def recover(self, workload: Workload) -> None:
        """Enter the last run of a Workload that finished unseen."""
        if workload.finished and workload.reserved:
            end, cause, evicted = ending(None, workload, 0)
            run = _Open(begun(workload)).until(end)._replace(cause=cause, evicted=evicted)
            if run.identity not in self.unstored:
                self._enter(run)

    def forget_cluster_queue(self, name: str) -> None:
        if not any(meter.level for meter in self.meters.get(name, {}).values()):
            self.meters.pop(name, None)

    def _begin(self, key: str, workload: Workload, now: float) -> None:
        run = begun(workload)
        meters = self.meters[run.cluster_queue]
        run = self._with_borrowing(run, {held[:2]: meters[held[:2]].level for held in run.held})
        opened = self._open[key] = _Open(run)
        for held in run.held:
            meters[held[:2]].move(held.amount, now)
        self._follow_returns(opened, workload, now)

    def _with_borrowing(self, run: Run, below: Mapping[Pair, int]) -> Run:
        quotas, held = self._quotas(run.cluster_queue), []
        for each in run.held:
            quota = quotas.get(each[:2])
            above = 0 if quota is None else below[each[:2]] + each.amount - quota.nominal
            held.append(Held(*each[:3], min(max(above, 0), each.amount), each.mean))
        return run._replace(held=tuple(held))

    def _follow_returns(self, opened: _Open, workload: Workload, now: float) -> None:
        if not (workload.reclaimable or opened.returned):
            return
        usage = usage_of(workload)
        for held in opened.run.held:
            if change := opened.level(held) - usage.get(held[:2], 0):
                opened.returned.setdefault(held[:2], Meter()).move(change, now)
                self.meters[opened.run.cluster_queue][held[:2]].move(-change, now)

    def _close(self, key: str, end: float, cause: str, evicted: bool, now: float) -> None:
        opened = self._open.pop(key)
        for held in opened.run.held if opened.run.cluster_queue in self.meters else ():
            self.meters[opened.run.cluster_queue][held[:2]].move(-opened.level(held), now)
        self._enter(opened.until(end)._replace(cause=cause, evicted=evicted))

    def _enter(self, run: Run) -> None:
        self.unstored[run.identity] = run
        self.on_end(run)
        if len(self.unstored) > MOST_UNSTORED:
            del self.unstored[next(iter(self.unstored))]


def _holds_quota(workload: Workload) -> bool:
    return workload.reserved and not workload.finished

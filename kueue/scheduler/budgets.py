"""Meters what queues spend of their budgets.

A meter is told a total now and then, and runs on from there at the rate of the quota that its queue has reserved.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from kueue.scheduler.dates import period_of as period_of
from kueue.scheduler.facts import Budget, Spent, Usage
from kueue.scheduler.figures import BudgetFigures
from kueue.scheduler.reasons import BudgetSpent
from kueue.scheduler.shapes import PODS, Shape


def asks_for(shape: Shape, resource: str) -> bool:
    return resource == PODS or any(amount and name == resource for name, amount in shape.total)


class Meter:
    def __init__(self, owner: str, budget: Budget, reserved: Usage) -> None:
        self.owner = owner
        self.budget = budget
        self.bars: dict[str, BudgetSpent] = {}  # By resource, for those that are spent.
        self.due = math.inf  # When `bars` will change, if the rates do not.
        self._reserved = reserved  # Its queue's, which the engine keeps up to date.
        self._spent: Spent | None = None
        self._rates: Counter[str] = Counter()

    def restart(self, spent: Spent) -> None:
        self._spent, self._rates = spent, Counter()
        for (_, resource), amount in self._reserved.items():
            self._rates[resource] += amount

    def read(self, now: float) -> BudgetFigures:
        spent = self._run_on(now)
        amounts = {resource: spent.amounts.get(resource, 0.0) for resource in self.budget.limits}
        return BudgetFigures(self.budget, amounts, period_of(self.budget.period, spent.at)[1])

    def advance(self, now: float) -> set[str]:
        """Take up the present rates. Returns the resources for which the verdict on new work has changed."""
        self.restart(self._run_on(now))
        figures, before = self.read(now), self.bars
        self.bars = {
            resource: BudgetSpent(self.owner, resource, figures.renews_at, self.budget.idle_only)
            for resource in figures.exhausted
        }
        ends = [at for resource, at in self._running_out().items() if resource not in self.bars]
        self.due = min([figures.renews_at, *ends]) if ends or any(figures.spent.values()) or self.bars else math.inf
        return {resource for resource, _ in before.items() ^ self.bars.items()}

    def _run_on(self, now: float) -> Spent:
        before = self._spent or Spent({}, now)
        if now <= before.at:
            return before
        if (start := period_of(self.budget.period, now)[0]) > before.at:
            return Spent({resource: rate * (now - start) for resource, rate in self._rates.items()}, now)
        amounts = dict(before.amounts)
        for resource, rate in self._rates.items():
            amounts[resource] = amounts.get(resource, 0.0) + rate * (now - before.at)
        for resource, at in self._running_out().items():
            if at <= now:  # Rounding must not leave a crumb when the alarm rings.
                amounts[resource] = max(amounts[resource], self.budget.limits[resource])
        return Spent(amounts, now)

    def _running_out(self) -> Mapping[str, float]:
        if (spent := self._spent) is None:
            return {}
        left = {name: limit - spent.amounts.get(name, 0.0) for name, limit in self.budget.limits.items()}
        soonest = math.nextafter(spent.at, math.inf)
        return {name: max(soonest, spent.at + left[name] / self._rates[name]) for name in left if self._rates[name]}


class Meters:
    def __init__(self) -> None:
        self.by_owner: dict[str, Meter] = {}  # A LocalQueue's key has a slash, and a ClusterQueue's name has none.
        self.moved: set[str] = set()  # Whose rates, budget or total have changed since they were last advanced.
        self.due = math.inf

    def set_budget(self, owner: str, budget: Budget | None, reserved: Usage) -> set[str]:
        """Returns the resources that it no longer bars, if the budget is taken away."""
        meter = self.by_owner.get(owner)
        if budget is None:
            self.moved.discard(owner)
            return set(self.by_owner.pop(owner).bars) if meter else set()
        if meter is None or meter.budget != budget:
            self.by_owner.setdefault(owner, Meter(owner, budget, reserved)).budget = budget
            self.moved.add(owner)
        return set()

    def touch(self, *owners: str) -> None:
        self.moved.update(owner for owner in owners if owner in self.by_owner)

    def advance(self, now: float) -> Iterator[tuple[str, set[str]]]:
        """Yields each owner whose verdicts have changed, with the resources."""
        if now >= self.due:
            self.moved.update(owner for owner, meter in self.by_owner.items() if meter.due <= now)
        elif not self.moved:
            return
        moved, self.moved = sorted(self.moved), set()
        for owner in moved:
            if resources := self.by_owner[owner].advance(now):
                yield owner, resources
        self.due = min((meter.due for meter in self.by_owner.values()), default=math.inf)

    def bar(self, shape: Shape, *owners: str) -> BudgetSpent | None:
        """The spent budget that bears hardest on a new Workload."""
        meters = (self.by_owner[owner] for owner in owners if owner in self.by_owner)
        bars = [bar for meter in meters for resource, bar in meter.bars.items() if asks_for(shape, resource)]
        return min(bars, key=lambda bar: (bar.idle_only, -bar.renews_at), default=None)

"""What might get a Workload past a reserved start, a drain or a spent budget. As ever, a trial decides."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kueue.analysis.budgets import owner_name
from kueue.analysis.explain.trials import Change, Fact
from kueue.api import names
from kueue.quantity import format_amount, is_in_bytes, to_amount
from kueue.scheduler import BudgetPlugin, Engine, WaitingWorkload, reasons


def shorter_limits(fact: WaitingWorkload, causes: Iterable[object], now: float) -> Iterator[Change]:
    """The longest first, in whole minutes, with at least half a minute to make the change in."""
    rooms = {int((end - now - 30) // 60) for cause in causes if (end := _must_end_by(cause)) is not None}
    return _limits_of(fact, rooms)


def _limits_of(fact: WaitingWorkload, rooms: set[int]) -> Iterator[Change]:
    for minutes in sorted((each for each in rooms if each > 0), reverse=True):
        if minutes * 60 < (math.inf if fact.time_limit is None else fact.time_limit):
            hours, rest = divmod(minutes, 60)
            spelled = (f"{hours}h" if hours else "") + (f"{rest}m" if rest else "")
            description = f"declare a limit of {spelled} or less (the label {names.MAX_EXEC_TIME}={minutes * 60})"
            yield Change(description, (replace(fact, time_limit=minutes * 60),))


def _must_end_by(cause: object) -> float | None:
    match cause:
        case reasons.BehindReservation(start=start) | reasons.KeptForHead(start=start):
            return start
        case reasons.Draining(drained=drained):
            return drained.by
    return None


def undone_drains(engine: Engine, causes: Iterable[object]) -> Iterator[Change]:
    for drained in dict.fromkeys(each.drained for each in causes if isinstance(each, reasons.Draining)):
        undone: Fact
        if drained.kind == "ResourceFlavor":
            undone = replace(engine.queues.flavors[drained.name], drain=None)
        elif drained.kind == "Cohort":
            undone = replace(engine.queues.cohort_spec(drained.name), drain=None)
        else:
            undone = replace(engine.queues.cluster_queue_spec(drained.name), drain=None)
        yield Change(f"end the drain of {drained.kind} {drained.name}", (undone,))


def limit_within_budget(
    engine: Engine, fact: WaitingWorkload, spent: reasons.BudgetSpent, now: float
) -> Iterator[Change]:
    """The longest time limit that what is left of the budget covers."""
    if spent.declared and fact.time_limit and (figures := engine.plugin(BudgetPlugin).status(spent.owner, now)):
        seconds = fact.time_limit * figures.left[spent.resource] / spent.declared
        yield from _limits_of(fact, {int(seconds // 60)})


def raised_budget(engine: Engine, spent: reasons.BudgetSpent, now: float) -> Iterator[Change]:
    """To the next whole hour of a core, a GiB or a device above what is spent and declared."""
    owner = engine.queues.local_queue_spec(spent.owner) or engine.queues.cluster_queue_spec(spent.owner)
    if (figures := engine.plugin(BudgetPlugin).status(spent.owner, now)) is None:
        return
    unit = to_amount(spent.resource, "1Gi" if is_in_bytes(spent.resource) else "1")
    needed = figures.spent[spent.resource] + figures.committed[spent.resource] + spent.declared
    hours = (int(needed / 3600) // unit + 1) * unit
    budget = replace(figures.budget, limits={**figures.budget.limits, spent.resource: hours * 3600})
    amount = f"{spent.resource}={format_amount(spent.resource, hours)}"
    yield Change(f"raise the budget of {owner_name(spent.owner)} to {amount} or more", (replace(owner, budget=budget),))

"""Which of a pass's reasons for waiting are news."""

from kueue.scheduler.decisions import Wait
from kueue.scheduler.reasons import BudgetSpent, Draining, NoFit, Reason, StartReserved, VictimsProtected
from kueue.scheduler.shapes import totals
from kueue.scheduler.state import State
from kueue.scheduler.why import why


def take_waits(state: State, tried: dict[str, Reason]) -> list[Wait]:
    """Of the Workloads that were tried, and of those that have been set aside."""
    if not (tried or state.set_aside):
        return []
    reasons = tried | {key: why(state, state.waiting[key]) for key in sorted(state.set_aside)}
    state.set_aside.clear()
    waits = []
    for key, reason in reasons.items():
        entry = state.waiting[key]
        if entry.told != (gist := _gist(reason)):
            entry.told = gist
            pod_sets = entry.fact.pod_sets
            requests = tuple((each.name, tuple(totals(each, each.count, False).items())) for each in pod_sets)
            waits.append(Wait(key, reason, requests))
    return waits


def _gist(reason: Reason) -> str:
    """A reason is told again when this changes. Another's reserved start is left out: it would cost many writes."""
    match reason:
        case VictimsProtected(until=at):
            return f"{reason.kind} {at}"
        case BudgetSpent(renews_at=at, shortage=shortage):
            return f"{reason.kind} {at} {shortage.name}"
        case StartReserved(start=at):
            return f"{reason.kind} {at // 60}"
        case NoFit(obstacles=obstacles) if reason.kind == "Draining":
            return f"{reason.kind} {[each.drained for each in obstacles if isinstance(each, Draining)]}"
        case _:
            return reason.kind

"""Why a Workload is not running, and what would start it."""

from collections.abc import Iterator
from dataclasses import replace

from kueue.analysis.bounds import Deadline
from kueue.analysis.explain import remedies, stopping_pods
from kueue.analysis.explain.sentences import ReasonRenderer, count, named, shortage_of, time_of
from kueue.analysis.explain.trials import TrialChange
from kueue.lifecycle import checks
from kueue.lifecycle import workload as w
from kueue.lifecycle.stored_messages import preemptor_of
from kueue.lifecycle.workload import Workload
from kueue.objects import Json
from kueue.objects.meta import is_deleting
from kueue.objects.times import format_time
from kueue.quantity import format_amount
from kueue.scheduler import (
    BackfillPlugin,
    DrainPlugin,
    ReservedWorkload,
    WaitingWorkload,
    reasons,
    render_drained,
    render_time,
)
from kueue.state.cluster import ClusterState

_GROUNDS = {
    "InClusterQueue": "it outranks this one in the ClusterQueue",
    "InCohortReclamation": "its ClusterQueue took back quota that this one had borrowed",
    "InCohortReclaimWhileBorrowing": "both borrow, and it has the higher priority",
    "InCohortFairSharing": "this one's ClusterQueue had more than its fair share of the cohort",
}


def needs_a_copy(state: ClusterState, workload: Workload) -> bool:
    """No change is tried for one that runs or has finished."""
    return not (workload.finished or (workload.active and workload.key in state.engine.workloads.running))


def explain(state: ClusterState, workload: Workload, now: float, seconds: float = remedies.SECONDS) -> Json:
    """Changes are tried on the picture, if the Workload `needs_a_copy`. `seconds` bounds that search."""
    state.engine.advance(now)
    fact = state.engine.workloads.get(workload.key)
    past = list(_eviction(state, workload))
    if isinstance(fact, WaitingWorkload):
        if queue := state.engine.queues.fed_by(fact.local_queue):
            state.engine.plugin(BackfillPlugin).reserve_on_standby(queue.name)
        reply = describe(state, fact)
        settled = reply["reason"] == reasons.AwaitingVictims.kind
        change = _no_change("It starts when they have stopped.") if settled else _change(state, fact, now, seconds)
        details = [*past, *reply["details"], *stopping_pods.in_the_way(state, fact, now)]
        return reply | {"details": details, "change": change}
    phase, reason, summary, step = _standing(state, workload, fact)
    reply = {"state": phase, "reason": reason, "summary": summary, "details": past}
    if fact is not None:
        past += stopping_pods.of_workload(state.charged_pods(workload, now))
    if fact is not None and not fact.evicted:
        past += _prospects(state, fact, now)
    if step:
        waiting = state.translator.waiting(workload, workload.key)
        # What its eviction left in its status is cleared when it is requeued.
        waiting = replace(waiting, blocked=None) if workload.evicted and waiting.pod_sets else waiting
        reply["change"] = _change(state, waiting, now, seconds, TrialChange(step, (waiting,)))
    return reply


def describe(state: ClusterState, fact: WaitingWorkload) -> Json:
    """Of a Workload that waits in the engine. It changes nothing."""
    engine, teller = state.engine, ReasonRenderer(state, fact)
    reason = engine.workloads.why(fact.key)
    assert reason is not None
    if isinstance(reason, reasons.NoFit):
        reason = engine.workloads.never_fits(fact) or reason
    details, short = [*teller.position_sentences(), *teller.limit(reason)], shortage_of(reason)
    reply: Json = {
        "state": "Waiting",
        "reason": reason.kind,
        "summary": teller.summary(reason),
        "details": details,
    }
    if position := engine.workloads.position(fact.key):
        reply["positionInClusterQueue"] = position.in_cluster_queue
    if (at := time_of(reason)) is not None:
        reply["time"] = render_time(at)
    if short is not None:
        details += dict.fromkeys(teller.shortage(short, may_preempt=isinstance(reason, reasons.VictimsProtected)))
        reply["shortfalls"] = list(_shortfalls(short))
    return reply


def _shortfalls(short: reasons.NoFit) -> Iterator[Json]:
    for each in short.obstacles:
        if isinstance(each, reasons.Shortfall | reasons.OverCeiling):
            most = each.available if isinstance(each, reasons.Shortfall) else each.ceiling
            amounts = {"requested": each.requested, "missing": each.requested - most}
            spelled = {name: format_amount(each.resource, amount) for name, amount in amounts.items()}
            yield {"flavor": each.flavor, "resource": each.resource, **spelled}


def _standing(state: ClusterState, workload: Workload, fact: ReservedWorkload | None) -> tuple[str, str, str, str]:
    """Of one that is in no line: its state, the reason, a sentence, and the step that would put it in one."""
    if workload.finished:
        return "Finished", "Finished", f"It has finished: {workload.message(w.FINISHED) or 'no message'}.", ""
    if not workload.active:
        return "Stopped", "Deactivated", "It is deactivated: spec.active is false.", "resume it"
    if fact is not None:
        return *_with_quota(workload, fact), ""
    if is_deleting(workload.obj):
        return "Stopped", "Deleting", "It is being deleted.", ""
    if state.translator.is_gated(workload):
        return "Stopped", "AdmissionGated", f"Its admission is gated by {workload.gated_by}.", "have the gate lifted"
    return "Stopped", "OnHold", f"Its job has put it on hold: {workload.message(w.QUOTA_RESERVED)}.", "lift the hold"


def _with_quota(workload: Workload, fact: ReservedWorkload) -> tuple[str, str, str]:
    if fact.evicted and not workload.evicted and is_deleting(workload.obj):
        return "Stopped", "Deleting", "It is being deleted, and keeps its quota until its Pods have stopped."
    if not fact.evicted and (reason := workload.holds_for(w.PODS_OUTLIVE_JOB)):
        what = "has ended" if reason == w.JOB_ENDED else "was deleted"
        return "Admitted", "PodsOutliveJob", f"Its job {what}, and it keeps its quota for the Pods that remain."
    if fact.evicted:
        return "Evicted", "Evicted", "It is being evicted, and keeps its quota until its Pods have stopped."
    if workload.admitted:
        since = format_time(workload.since(w.ADMITTED))
        return "Admitted", "Admitted", f"It is admitted by ClusterQueue {fact.cluster_queue}, since {since}."
    has = f"It has quota in ClusterQueue {fact.cluster_queue}"
    if outstanding := [check for check in workload.checks if check.get("state") != "Ready"]:
        return "QuotaReserved", "WaitingForChecks", f"{has}, and waits for the check {checks.describe(outstanding)}."
    return "QuotaReserved", "QuotaReserved", f"{has}, and is about to be admitted."


def _prospects(state: ClusterState, fact: ReservedWorkload, now: float) -> Iterator[str]:
    """What may take its quota, and what may not."""
    engine = state.engine
    own, queues = fact.protection, engine.queues.cluster_queue_spec(fact.cluster_queue).protection
    for whom, seconds in (
        ("other ClusterQueues", max(own.from_reclaim, queues.from_reclaim)),
        ("its own ClusterQueue", max(own.from_priority, queues.from_priority)),
    ):
        if seconds and fact.reserved_at + seconds > now:
            yield f"It is protected from preemption by {whom} until {render_time(fact.reserved_at + seconds)}."
    if fact.idle_only:
        yield "It started on idle quota, past a budget, so it is the first to be preempted."
    for drained, drain in engine.plugin(DrainPlugin).all_drains():
        outlasts = fact.ends_by is None or fact.ends_by > drain.by
        if outlasts and fact in engine.plugin(DrainPlugin).must_stop_for(drained.kind, drained.name):
            then = "it will be evicted if it still runs then" if drain.evicts else "the drain waits for it to end"
            yield f"{render_drained(drained)}, and {then}."


def _eviction(state: ClusterState, workload: Workload) -> Iterator[str]:
    if not workload.evicted:
        return
    when = format_time(workload.since(w.EVICTED))
    if workload.holds_for(w.EVICTED) == w.BY_DEACTIVATION:  # Even if it had no quota.
        yield f"It was stopped at {when}."
        return
    if workload.holds_for(w.EVICTED) != w.BY_PREEMPTION:
        yield f"It was evicted at {when}: {workload.message(w.EVICTED)}."
        return
    engine, uid, cause = state.engine, preemptor_of(workload).uid, workload.holds_for(w.PREEMPTED)
    key = engine.workloads.key_of(uid or "")
    # The message names a preemptor of the same namespace, which may be gone by now.
    name = preemptor_of(workload).name
    who = named(key, workload.namespace) if key else f"Workload {name}" if name else "a Workload that has since ended"
    yield f"It was preempted at {when} by {who}: {_GROUNDS.get(cause, cause)}."


def _change(state: ClusterState, fact: WaitingWorkload, now: float, seconds: float, *given: TrialChange) -> Json:
    budget = Deadline(seconds)
    remedy = remedies.find_remedy(state, fact.key, now, given, budget)
    if remedy is None:
        first = f"To queue it, {given[0].description}. " if given else ""
        hurried = " in the time allowed" if budget.left < 0 else ""
        return _no_change(f"{first}No small change that would start it now was found{hurried}.")
    steps = [change.description for change in remedy.changes]
    cost = f" It would preempt {count(remedy.victims, 'Workload')}." if remedy.victims else ""
    summary = f"To start it now, {', and '.join(steps)}." if steps else "It is about to start."
    return {"summary": summary + cost, "steps": steps, "victims": remedy.victims}


def _no_change(summary: str) -> Json:
    return {"summary": summary, "steps": [], "victims": 0}

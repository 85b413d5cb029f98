"""This module has the rules that need no worker's answer: which workers to nominate, and when one counts as lost."""

from kueue.jobs.multikueue.context import ALL_AT_ONCE, INCREMENTAL, NominationContext, may_run
from kueue.lifecycle import workload as w
from kueue.lifecycle.actions import DONE, EditStatus, Later, Step
from kueue.objects.meta import is_deleting
from kueue.objects.times import parse_time

ROUND_SECONDS = 300
_EARLIER_JOB_POLL_SECONDS = 2


def give_up_on_lost(ctx: NominationContext) -> Step:
    # A job that was deleted cannot run twice, so its quota need not wait for a kubeconfig to be mended.
    was_deleted = is_deleting(ctx.workload.obj) and all(map(is_deleting, ctx.jobs))
    if not (ctx.lost or (ctx.overdue and was_deleted)) or ctx.workload.finished:
        return None
    if not may_run(ctx.workload):
        return ctx.unlock()
    return ctx.retry(f"The worker {ctx.workload.cluster_name} has been out of reach for {ctx.policy.lost_after:g}s")


def skip_unless_seeking_worker(ctx: NominationContext) -> Step:
    return None if ctx.seeks_worker else DONE


def reject(ctx: NominationContext) -> Step:
    return EditStatus(ctx.workload.obj, ctx.answer("Rejected", ctx.obstacle).obj) if ctx.obstacle else None


def nominate(ctx: NominationContext) -> Step:
    chosen = _chosen(ctx)
    refused = [f"{name} refuses it: {ctx.refusals[name]}" for name in chosen if name in ctx.refusals]
    waiting = f"Waiting for {' or '.join(chosen)} to admit it" if chosen else "Waiting for a worker to be nominated"
    if ctx.earlier_job_on:
        waiting = f"Waiting for a deleted job of the same name to stop on {ctx.earlier_job_on}"
    draft = ctx.answer("Pending", "; ".join((waiting, *refused)))
    if chosen != ctx.nominated:
        draft.status["nominatedClusterNames"] = chosen
    return None if draft.obj == ctx.workload.obj else EditStatus(ctx.workload.obj, draft.obj)


def await_earlier_job(ctx: NominationContext) -> Step:
    return Later(ctx.now + _EARLIER_JOB_POLL_SECONDS) if ctx.earlier_job_on else None


def await_next_round(ctx: NominationContext) -> Step:
    if ctx.policy.dispatcher != INCREMENTAL or ctx.connected.intersection(ctx.clusters) <= set(ctx.nominated):
        return None
    return Later(_start(ctx) + _round(ctx) * ROUND_SECONDS)


def _chosen(ctx: NominationContext) -> list[str]:
    if ctx.bound_to is not None:
        return [ctx.bound_to] if ctx.bound_to else []
    if ctx.policy.dispatcher not in (ALL_AT_ONCE, INCREMENTAL):
        return ctx.nominated
    kept = [name for name in ctx.nominated if name in ctx.clusters]
    ordered = ctx.clusters if ctx.policy.in_listed_order else sorted(ctx.clusters)
    more = [name for name in ordered if name in ctx.connected and name not in kept]
    if ctx.policy.dispatcher == INCREMENTAL:
        # A worker that is out of reach gives its turn to the next.
        more = more[: max(0, _round(ctx) * ctx.policy.step_size - len(ctx.connected.intersection(kept)))]
    return kept + more


def _start(ctx: NominationContext) -> float:
    """Return when the first round began. It is read from the status, so that a restart does not reset the rounds."""
    others = (parse_time(check["lastTransitionTime"]) for check in ctx.workload.checks_in("Ready"))
    return max([ctx.workload.since(w.QUOTA_RESERVED), *others])


def _round(ctx: NominationContext) -> int:
    return 1 + max(0, int((ctx.now - _start(ctx)) // ROUND_SECONDS))


RULES = (give_up_on_lost, skip_unless_seeking_worker, reject, nominate, await_earlier_job, await_next_round)

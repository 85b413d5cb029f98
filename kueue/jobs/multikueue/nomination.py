"""The rules that need no worker's answer: which workers are asked, and giving up on one that is lost."""

from kueue.jobs.multikueue.context import ALL_AT_ONCE, INCREMENTAL, NominationContext, may_run
from kueue.lifecycle import workload as w
from kueue.lifecycle.actions import DONE, EditStatus, Later, Step
from kueue.objects.times import parse_time

ROUND_SECONDS = 300


def give_up_on_lost(s: NominationContext) -> Step:
    if not s.lost or s.workload.finished:
        return None
    if not may_run(s.workload):
        return s.unlock()
    return s.retry(f"The worker {s.workload.cluster_name} has been out of reach for {s.policy.lost_after:g}s")


def skip_unless_seeking_worker(s: NominationContext) -> Step:
    return None if s.seeks_worker else DONE


def reject(s: NominationContext) -> Step:
    return EditStatus(s.workload.obj, s.answer("Rejected", s.obstacle).obj) if s.obstacle else None


def nominate(s: NominationContext) -> Step:
    chosen = _chosen(s)
    refused = [f"{name} refuses it: {s.refusals[name]}" for name in chosen if name in s.refusals]
    waiting = f"Waiting for {' or '.join(chosen)} to admit it" if chosen else "Waiting for a worker to be nominated"
    draft = s.answer("Pending", "; ".join((waiting, *refused)))
    if chosen != s.nominated:
        draft.status["nominatedClusterNames"] = chosen
    return None if draft.obj == s.workload.obj else EditStatus(s.workload.obj, draft.obj)


def await_next_round(s: NominationContext) -> Step:
    if s.policy.dispatcher != INCREMENTAL or s.connected.intersection(s.clusters) <= set(s.nominated):
        return None
    return Later(_start(s) + _round(s) * ROUND_SECONDS)


def _chosen(s: NominationContext) -> list[str]:
    if s.bound_to is not None:
        return [s.bound_to] if s.bound_to else []
    if s.policy.dispatcher not in (ALL_AT_ONCE, INCREMENTAL):
        return s.nominated
    kept = [name for name in s.nominated if name in s.clusters]
    ordered = s.clusters if s.policy.in_listed_order else sorted(s.clusters)
    more = [name for name in ordered if name in s.connected and name not in kept]
    if s.policy.dispatcher == INCREMENTAL:
        # A worker that is out of reach gives its turn to the next.
        more = more[: max(0, _round(s) * s.policy.step_size - len(s.connected.intersection(kept)))]
    return kept + more


def _start(s: NominationContext) -> float:
    """Read off the status, so that a restart does not begin the rounds again."""
    others = (parse_time(check["lastTransitionTime"]) for check in s.workload.checks_in("Ready"))
    return max([s.workload.since(w.QUOTA_RESERVED), *others])


def _round(s: NominationContext) -> int:
    return 1 + max(0, int((s.now - _start(s)) // ROUND_SECONDS))


RULES = (give_up_on_lost, skip_unless_seeking_worker, reject, nominate, await_next_round)

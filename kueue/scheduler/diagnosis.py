"""This module works out why a Workload waits, afresh and with no side effects.

It follows the Workload's path through the scheduler, and stops at the first thing that would stop the Workload: its
queues, a gate, the head of a StrictFIFO queue, and at last the same evaluation that a cycle would give it.
"""

from collections import ChainMap
from collections.abc import Iterator
from typing import assert_never

from kueue.scheduler.cache.cache import SchedulerCache
from kueue.scheduler.cache.effective_quota import EffectiveQuotas, QuotaTree
from kueue.scheduler.cache.quota import UsageOverlay
from kueue.scheduler.cache.records import ClusterQueueState, RootCohort
from kueue.scheduler.evaluate import Blocked, Fits, NeedsPreemption, evaluate
from kueue.scheduler.flavors.assigner import FitMode, FlavorAssigner, Verdict
from kueue.scheduler.flavors.assignment import Assignment
from kueue.scheduler.framework import Handle
from kueue.scheduler.model import reasons
from kueue.scheduler.model.reasons import NoFit, Reason
from kueue.scheduler.preemption.candidates import Snapshot
from kueue.scheduler.preemption.holds import QuotaHolds
from kueue.scheduler.queue.pending import QueuedWorkload
from kueue.scheduler.queue.requests import WorkloadRequest, fewest
from kueue.scheduler.topology.placer import postpone


def diagnose(handle: Handle, entry: QueuedWorkload, snapshot: Snapshot) -> Reason:
    """Give one snapshot for all the Workloads that are diagnosed together, so that their searches share work."""
    cache = handle.cache
    local = cache.locals[entry.workload.local_queue]
    queue = local.queue
    if queue is None:
        return reasons.LocalQueueMissing(local.key) if local.spec is None else reasons.LocalQueueStopped(local.key)
    if not queue.active:
        return _why_inactive(queue)
    if entry.workload.blocked is not None:
        return entry.workload.blocked
    if not local.selected:
        return reasons.NamespaceMismatch(local.namespace, queue.name)
    # From here on, a Workload that can never fit is told so, since waiting for anything else would not help it.
    if gate := cache.plugins.pre_enqueue(entry, queue):
        return never_fits(cache, entry.request, queue) or gate.reason
    head = queue.pending.head()
    if queue.spec.strict_fifo and head is not None and head is not entry:
        if too_large := never_fits(cache, entry.request, queue):
            return too_large
        rules = cache.plugins.passing_rules(queue)
        return rules.diagnose(entry, head) if rules else reasons.Behind(head.workload.key)
    return _diagnose_as_head(cache, entry, queue, snapshot)


def never_fits(cache: SchedulerCache, request: WorkloadRequest, queue: ClusterQueueState) -> NoFit | None:
    """Return what would stop even the smallest admission of this request if nothing else ran, now or later."""
    idle = UsageOverlay((account, 0) for node in queue.path for account in node.accounts.values())
    missing = queue.spec.missing_flavors(cache.flavors)
    flavors = ChainMap(cache.flavors, missing)
    assigner = FlavorAssigner(queue, flavors, cache.options, idle, lambda *_: Verdict(FitMode.NO_VICTIMS, 0))
    counts = [fewest(each) if cache.options.partial_admission else each.count for each in request.pod_sets]
    assignment = assigner.assign(request, counts, ())
    while assignment.possible and (too_small := _too_small_nodes(cache, request, queue, assignment)):
        assigner.no_room = {**assigner.no_room, **too_small}
        assignment = assigner.assign(request, counts, ())
    if assignment.possible or assignment.shortage is None:
        return None
    if any(isinstance(each, reasons.Unplaceable) and each.flavor in missing for each in assignment.shortage.obstacles):
        return None  # The real flavor may have the topology that it asks for.
    too_large = [each for each in assignment.shortage.obstacles if isinstance(each, reasons.OverCeiling)]
    for tree in _other_quotas(cache, queue.root) if too_large else ():
        if any(each.requested <= tree[queue].account((each.flavor, each.resource)).ceiling for each in too_large):
            return None
    return assignment.shortage


def _too_small_nodes(
    cache: SchedulerCache, request: WorkloadRequest, queue: ClusterQueueState, assignment: Assignment
) -> dict[tuple[str, str], reasons.Obstacle]:
    """Return a pod set and its flavor if the nodes could never hold it. An inactive queue's nodes may be unknown."""
    if cache.placer.in_use and queue.active:
        placements = cache.placer.placements(request, assignment.counts, assignment.flavors)
        if not isinstance(placements, NoFit) and (placements := postpone(placements, assignment, queue)):
            assignment.no_room = cache.placer.never_fits(placements)
    return assignment.full_flavors()


def _other_quotas(cache: SchedulerCache, root: RootCohort) -> Iterator[QuotaTree]:
    """Yield the quotas that the root cohort is going to have, and those of its specs, which it may have again."""
    yield from (change.tree for change in root.profile.changes) if root.profile else ()
    if any(member.root is root for member in cache.hierarchy.adjusted):
        yield EffectiveQuotas().tree(root)


def _why_inactive(queue: ClusterQueueState) -> Reason:
    if not queue.exists:
        return reasons.ClusterQueueMissing(queue.name)
    if queue.root.cycle:
        return reasons.CohortCycle(queue.name, queue.root.cycle)
    if queue.root.too_deep:
        return reasons.CohortsTooDeep(queue.name)
    if queue.root.broken:
        return reasons.HeldBack("the scheduler failed on the queues of its cohort: see the manager's log")
    return reasons.ClusterQueueInactive(queue.name)


def _diagnose_as_head(
    cache: SchedulerCache, entry: QueuedWorkload, queue: ClusterQueueState, snapshot: Snapshot
) -> Reason:
    nomination = cache.plugins.get(QuotaHolds).nominate(snapshot, entry, queue)
    outranked, head = queue.root.progress.outranked, queue.pending.head()
    rival = outranked.get(entry.workload.key)
    match evaluation := evaluate(nomination, cache.plugins):
        case Blocked(reason):
            return reason
        case _ if rival:
            return reasons.Outranked(rival)
        case _ if head and head is not entry and (head.workload.key in outranked or head is queue.pending.preemptor):
            return reasons.BehindActiveHead(head.workload.key)
        case NeedsPreemption(shortage, targets):
            if all(target.workload.evicted for target in targets):
                return reasons.AwaitingVictims(shortage, tuple(target.workload.key for target in targets))
            return shortage
        case Fits():
            return reasons.AwaitingPodsReady(min(cache.unready)) if cache.unready else reasons.AwaitingTurn()
        case _:
            assert_never(evaluation)

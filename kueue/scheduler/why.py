"""Why a Workload waits, worked out afresh and with no side effect."""

from kueue.scheduler import backfill, future, gaps, holds, protection
from kueue.scheduler.flavors import Outcome, Scan
from kueue.scheduler.line import Entry
from kueue.scheduler.quota import Sketch
from kueue.scheduler.reasons import (
    AwaitingPodsReady,
    AwaitingTurn,
    AwaitingVictims,
    Behind,
    BehindReservation,
    Blocked,
    ClusterQueueInactive,
    ClusterQueueMissing,
    CohortCycle,
    CohortsTooDeep,
    Draining,
    HeldForPreemptor,
    LocalQueueMissing,
    LocalQueueStopped,
    NamespaceMismatch,
    NoFit,
    Outranked,
    Reason,
)
from kueue.scheduler.records import Queue
from kueue.scheduler.shapes import Shape, fewest
from kueue.scheduler.state import State
from kueue.scheduler.victims import Scene


def why(state: State, entry: Entry) -> Reason:
    local = state.locals[entry.fact.local_queue]
    queue = local.queue
    if queue is None:
        return LocalQueueMissing(local.key) if local.fact is None else LocalQueueStopped(local.key)
    if not queue.active:
        return _why_inactive(queue)
    if entry.fact.blocked is not None:
        return Blocked(entry.fact.blocked)
    if not local.selected:
        return NamespaceMismatch(local.namespace, queue.name)
    if bar := state.budget_bar(entry, queue):
        return never_fits(state, entry.shape, queue) or bar
    first = queue.line.head()
    if queue.spec.strict_fifo and first is not None and first is not entry:
        return never_fits(state, entry.shape, queue) or _behind(state, entry, queue, first)
    return _as_head(state, entry, queue)


def _why_inactive(queue: Queue) -> Reason:
    if not queue.exists:
        return ClusterQueueMissing(queue.name)
    if queue.tree.cycle:
        return CohortCycle(queue.name, queue.tree.cycle)
    if queue.tree.too_deep:
        return CohortsTooDeep(queue.name)
    if queue.tree.broken:
        return Blocked("the scheduler failed on the queues of its cohort: see the manager's log")
    return ClusterQueueInactive(queue.name)


def _behind(state: State, entry: Entry, queue: Queue, first: Entry) -> Reason:
    held = future.standing(queue)
    if queue.spec.backfill:
        shortage = gaps.nominate(state, entry, queue).assignment.shortage
        if held and held.fact.key == entry.fact.key:
            return backfill.with_start(queue, entry, shortage or AwaitingTurn())
        if shortage and (held is None or any(isinstance(each, Draining) for each in shortage.obstacles)):
            return shortage
    return Behind(first.fact.key) if held is None else BehindReservation(held.fact.key, held.start)


def _as_head(state: State, entry: Entry, queue: Queue) -> Reason:
    scene, tree = Scene(state.locals, now=state.now), queue.tree
    head = holds.nominate(state, scene, entry, queue)
    shortage = head.assignment.shortage
    if shortage is not None and not head.viable:
        return backfill.with_start(queue, entry, protection.refusal(state, scene, head))
    if hold := holds.binding(state, head):
        return HeldForPreemptor(hold.entry.fact.key)
    if rival := protection.binding(state, head, state.now):
        return HeldForPreemptor(rival)
    if rival := tree.outranked.get(entry.fact.key):
        return Outranked(rival)
    if shortage is not None:
        evicted = all(target.fact.evicted for target in head.targets)
        return AwaitingVictims(shortage, tuple(target.fact.key for target in head.targets)) if evicted else shortage
    return AwaitingPodsReady(min(state.unready)) if state.unready else AwaitingTurn()


def never_fits(state: State, shape: Shape, queue: Queue) -> NoFit | None:
    """What would stop even the smallest admission if nothing else ran."""
    idle = Sketch((account, 0) for node in queue.path for account in node.accounts.values())
    scan = Scan(queue, state.flavors, state.options, idle, lambda pair, amount: (Outcome.NO_VICTIMS, 0))
    counts = [fewest(each) if state.options.partial_admission else each.count for each in shape.pod_sets]
    assignment = scan.assign(shape, counts, ())
    return None if assignment.possible else assignment.shortage

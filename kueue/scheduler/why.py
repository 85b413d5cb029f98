"""Why a Workload waits, worked out afresh and with no side effect."""

from kueue.scheduler import holds
from kueue.scheduler.flavors import Outcome, Scan
from kueue.scheduler.line import Entry
from kueue.scheduler.quota import Sketch
from kueue.scheduler.reasons import (
    AwaitingPodsReady,
    AwaitingTurn,
    AwaitingVictims,
    Behind,
    Blocked,
    ClusterQueueInactive,
    ClusterQueueMissing,
    CohortCycle,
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
    if not queue.exists:
        return ClusterQueueMissing(queue.name)
    if queue.tree.cycle:
        return CohortCycle(queue.name, queue.tree.cycle)
    if not queue.active:
        return ClusterQueueInactive(queue.name)
    if entry.fact.blocked is not None:
        return Blocked(entry.fact.blocked)
    if not local.selected:
        return NamespaceMismatch(local.namespace, queue.name)
    first = queue.line.head()
    if queue.spec.strict_fifo and first is not None and first is not entry:
        return never_fits(state, entry.shape, queue) or Behind(first.fact.key)
    return _as_head(state, entry, queue)


def _as_head(state: State, entry: Entry, queue: Queue) -> Reason:
    head, tree = state.nominator.nominate(Scene(state.locals), entry, queue), queue.tree
    shortage = head.assignment.shortage
    if shortage is not None and not head.viable:
        return shortage
    if hold := holds.binding(state, head):
        return HeldForPreemptor(hold.entry.fact.key)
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

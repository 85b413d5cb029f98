"""A preemptor whose victims are still protected: when it can proceed, and keeping that time good.

The search for victims passes over the protected. A head that fails for that reason alone gets a promise, which is the
tree's alarm. Until then nothing starts whose own protection would put the head off, or that could go on for ever.
"""

from bisect import bisect_left

from kueue.scheduler.line import Entry
from kueue.scheduler.nomination import Nomination
from kueue.scheduler.quota import Sketch
from kueue.scheduler.reasons import NoFit, VictimsProtected
from kueue.scheduler.records import Queue, Tree
from kueue.scheduler.state import State
from kueue.scheduler.victims import Scene, permits, policy_towards, protected_for, without


def refusal(state: State, scene: Scene, head: Nomination) -> NoFit | VictimsProtected:
    """Why a head that is not viable in `scene` waits."""
    entry, queue, shortage = head.entry, head.queue, head.assignment.shortage
    assert shortage is not None
    if entry not in scene.met_protection:
        return shortage

    def proceeds(at: float) -> bool:
        return _is_viable(state, entry, queue, scene.usage, at)

    ends = sorted(end for end in _ends(queue) if end > scene.now)
    if not proceeds(ends[-1]):
        return shortage
    return VictimsProtected(shortage, ends[bisect_left(ends, True, hi=len(ends) - 1, key=proceeds)])


def _ends(claimant: Queue) -> set[float]:
    return {
        each.fact.reserved_at + protected_for(each.fact, queue, claimant)
        for queue in claimant.tree.queues
        for each in queue.running.values()
    }


def _is_viable(state: State, entry: Entry, queue: Queue, usage: Sketch, at: float, gone: tuple[str, ...] = ()) -> bool:
    return state.nominator.nominate(Scene(state.locals, usage, gone, now=at), entry, queue).viable


def promise(head: Nomination, reason: object) -> None:
    """Make, move or end the head's promise, by the reason for which it stays."""
    tree = head.queue.tree
    if isinstance(reason, VictimsProtected):
        tree.promise(head.entry, head.queue, reason.until)
    elif tree.promises:
        tree.end_promise(head.entry.fact.key)


def binding(state: State, head: Nomination, now: float) -> str | None:
    """The preemptor that this head would put off by starting now. One that has evicted others goes ahead."""
    tree, fact = head.queue.tree, head.entry.fact
    if fact.key in tree.holds:
        return None
    gone = tuple(target.fact.key for target in head.targets)
    after = without(Sketch(), head.targets)
    after.charge(head.queue, head.assignment.usage)
    for key, promised in tree.promises.items():
        entry, queue, at = promised.entry, promised.queue, max(now, promised.at)
        # A short time limit is no excuse. The promised time counts whole protections, so each such job would move it.
        lasts = protected_for(fact, head.queue, queue)
        if key == fact.key or now + lasts <= at or (queue.spec.strict_fifo and queue.line.head() is not entry):
            continue
        is_prey = head.queue is queue or after.borrows(head.queue, head.assignment.usage)
        if not (is_prey and permits(policy_towards(queue, head.queue), entry.fact, fact)):
            continue
        if not _is_viable(state, entry, queue, after, at, gone) and _is_viable(state, entry, queue, Sketch(), at):
            return key
    return None


def ring(tree: Tree, now: float) -> None:
    """For a tree at rest. A promise that is due wakes the parked, and ends when they have all had their turn."""
    for key, promised in list(tree.promises.items()):
        if promised.rung:
            tree.end_promise(key)
        elif promised.at <= now:
            promised.rung = True
            tree.want_wake()

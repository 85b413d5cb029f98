"""Keeps the quota that a preemption frees for the preemptor.

Victims stop one by one. Without a hold, others take each piece as it comes free, and the preemptor evicts again.
"""

from collections import defaultdict
from collections.abc import Iterable

from kueue.scheduler.nomination import Nomination
from kueue.scheduler.quota import Sketch
from kueue.scheduler.records import Hold, Tree, Wake
from kueue.scheduler.state import State
from kueue.scheduler.victims import Scene, permits, policy_towards, without


def grant(state: State, head: Nomination, victims: Iterable[str], now: float, renew: bool) -> None:
    """Start or update the head's hold. Its time starts again only with `renew`."""
    tree, key = head.queue.tree, head.entry.fact.key
    if renew:
        tree.expired.discard(key)
    elif key in tree.expired:
        return
    before = tree.holds.pop(key, None)
    until = now + state.options.hold_timeout if renew or before is None else before.until
    bound_someone = before is not None and before.bound_someone
    victims = frozenset(victims).union(before.victims if before else ())
    tree.holds[key] = Hold(head.entry, head.queue, head.assignment.usage, victims, until, bound_someone)
    if head.assignment.sites:
        state.placer.hold(tree.holds[key], head.assignment.sites)
    if bound_someone and before is not None and before.usage != head.assignment.usage:
        tree.want_wake()


def refresh(state: State, tree: Tree, now: float) -> None:
    """Recover the holds that the victims tell of, and end those that have no point any more."""
    _recover(state, tree, now)
    scene = _cleared(state, tree, {key for hold in tree.holds.values() for key in hold.victims})
    # Newest first: a hold is granted against an older one only to a Workload that could preempt that holder.
    for key, hold in reversed(list(tree.holds.items())):
        queue = hold.queue
        if now >= hold.until:
            tree.expired.add(key)
        overtaken = queue.spec.strict_fifo and queue.line.head() is not hold.entry
        if now >= hold.until or overtaken or not scene.usage.fits(queue, hold.usage):
            # It may be granted again at once. Waking the parked each time would then go on until its victims stop.
            tree.end_hold(key, Wake.AFTER_VICTIMS if key in tree.displaced else Wake.PROMPT)
            if hold.bound_someone:
                tree.displaced.add(key)
        else:
            scene.usage.charge(queue, hold.usage)


def binding(state: State, head: Nomination) -> Hold | None:
    """A hold that keeps this head from going ahead."""
    tree, usage = head.queue.tree, head.assignment.usage
    rivals = [hold for hold in tree.holds.values() if hold.entry is not head.entry and _binds(hold, head)]
    if not rivals:
        return None
    scene = _cleared(state, tree, {key for hold in rivals for key in hold.victims})
    for hold in rivals:
        scene.usage.charge(hold.queue, hold.usage)
    own = [target for target in head.targets if target.fact.key not in scene.gone]
    return None if without(scene.usage, own).fits(head.queue, usage) else rivals[0]


def _binds(hold: Hold, head: Nomination) -> bool:
    """Work that could preempt the holder need not wait for it. No other queue could, if the holder won't borrow."""
    shared = {pair: amount for pair, amount in hold.usage.items() if pair in head.assignment.usage}
    if not shared:
        return False
    if head.queue.line.is_idle_only(head.entry):  # It preempts nobody.
        return True
    if head.queue is not hold.queue:
        after = Sketch()
        for key in hold.victims & hold.queue.running.keys() & hold.queue.tree.evicted.keys():
            after.charge(hold.queue, hold.queue.running[key].fact.usage, -1)
        if after.within_quota(hold.queue, shared):
            return True
    return not permits(policy_towards(head.queue, hold.queue), head.entry.fact, hold.entry.fact)


def _recover(state: State, tree: Tree, now: float) -> None:
    victims: dict[str, list[str]] = defaultdict(list)
    for key, running in tree.evicted.items():
        if preemptor := state.keys_by_uid.get(running.fact.preemptor_uid or ""):
            victims[preemptor].append(key)
    for key in sorted(victims.keys() - tree.holds.keys() - tree.expired):
        entry = state.waiting.get(key)
        queue = state.locals[entry.fact.local_queue].queue if entry and entry.lane else None
        if entry is None or queue is None or queue.tree is not tree or not queue.active:
            continue
        head = state.nominator.nominate(_cleared(state, tree, victims[key]), entry, queue)
        if head.viable and not head.targets:
            # As the oldest, so that it cannot displace one that was granted against it.
            later, tree.holds = tree.holds, {}
            grant(state, head, victims[key], now, renew=False)
            tree.holds.update(later)
            if queue.line.sticky is None and not queue.spec.strict_fifo:
                queue.line.sticky = entry


def _cleared(state: State, tree: Tree, victims: Iterable[str]) -> Scene:
    scene = Scene(state.locals, gone=tree.evicted.keys() & victims, now=state.now)
    for key in scene.gone:
        fact = tree.evicted[key].fact
        scene.usage.charge(state.forest.queues[fact.cluster_queue], fact.usage, -1)
    return scene

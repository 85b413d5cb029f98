"""Keeps the quota that a preemption frees for the preemptor.

Victims stop one by one. Without a hold, others take each piece as it comes free, and the preemptor evicts again.
"""

from collections import defaultdict
from collections.abc import Iterable

from kueue.scheduler import future
from kueue.scheduler.assignment import Resume
from kueue.scheduler.decisions import Cause
from kueue.scheduler.line import Entry
from kueue.scheduler.nomination import Nomination
from kueue.scheduler.precedence import Contender, could_preempt
from kueue.scheduler.reach import has_choice
from kueue.scheduler.records import Hold, Queue, Tree, Wake
from kueue.scheduler.state import State
from kueue.scheduler.victims import Scene, Target, permits, without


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
    usage, counts = head.assignment.usage, head.assignment.counts
    tree.holds[key] = Hold(head.entry, head.queue, usage, counts, victims, until, bound_someone)
    if head.assignment.sites:
        state.placer.hold(tree.holds[key], head.assignment.sites)
    if bound_someone and before is not None and before.usage != usage:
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


def nominate(state: State, scene: Scene, entry: Entry, queue: Queue, resume: Resume = ()) -> Nomination:
    """Nominate a head. One that has preempted keeps to its size and victims for as long as they suffice.

    Shares move as the victims stop, so a new search could choose other victims, or a size that they could preempt.
    """
    if hold := queue.tree.holds.get(entry.fact.key):
        stopping = _as_targets(state, queue.tree, hold.victims)
        if stopping and has_choice(queue):
            # It need not wait if another flavor has room by now. The hold itself never moves to another flavor.
            head = state.nominator.as_held(scene, hold, stopping, any_flavor=True)
            if head.viable and not head.targets and binding(state, head) is None:
                return head
        head = state.nominator.as_held(scene, hold, stopping)
        if head.viable:
            return head
    return state.nominator.nominate(scene, entry, queue, resume)


def can_start_first(state: State, head: Nomination, heads: list[Nomination]) -> bool:
    """Whether the head has preempted and now fits, and none of the heads could preempt it in turn."""
    tree = head.queue.tree
    hold = tree.holds.get(head.entry.fact.key)
    if hold is None or head.targets or not head.viable:
        return False
    rivals = (each for each in heads if each is not head and each.viable and each.queue.tree is tree)
    return all(_binds(state, hold, each) or not _competes(hold, each) for each in rivals)


def binding(state: State, head: Nomination) -> Hold | None:
    """A hold that keeps this head from going ahead."""
    tree, usage = head.queue.tree, head.assignment.usage
    rivals = [hold for hold in tree.holds.values() if hold.entry is not head.entry and _binds(state, hold, head)]
    if not rivals:
        return None
    scene = _cleared(state, tree, {key for hold in rivals for key in hold.victims})
    for hold in rivals:
        scene.usage.charge(hold.queue, hold.usage)
    own = [target for target in head.targets if target.fact.key not in scene.gone]
    if not without(scene.usage, own).fits(head.queue, usage):
        return rivals[0]
    if not tree.timed:
        return None
    leaving = [*own, *_as_targets(state, tree, scene.gone)]
    return next((hold for hold in rivals if _loses_future_room(state, hold, head, rivals, leaving)), None)


def _loses_future_room(state: State, hold: Hold, head: Nomination, rivals: list[Hold], leaving: list[Target]) -> bool:
    """Whether the head would take quota that the holder needs at a drain's deadline or at a reserved start."""
    limits = future.limits(hold.queue, hold.entry.fact, state.now)
    if limits is None or not limits.allow(hold.usage, leaving):
        return False
    others = [(each.entry.fact, each.queue, each.usage) for each in rivals if each is not hold]
    for fact, queue, usage in (*others, (head.entry.fact, head.queue, head.assignment.usage)):
        limits = limits.beside(fact.key, queue, usage, state.now + future.length(fact))
    return not limits.allow(hold.usage, leaving)


def _as_targets(state: State, tree: Tree, victims: Iterable[str]) -> list[Target]:
    """Return those of the victims that are still stopping. Their cause is of no further use."""
    facts = [tree.evicted[key].fact for key in sorted(tree.evicted.keys() & victims)]
    return [Target(fact, state.forest.queues[fact.cluster_queue], Cause.IN_CLUSTER_QUEUE) for fact in facts]


def _competes(hold: Hold, head: Nomination) -> bool:
    return any(amount and hold.usage.get(pair) for pair, amount in head.assignment.usage.items())


def _binds(state: State, hold: Hold, head: Nomination) -> bool:
    """Work that could preempt the holder once that had started need not wait for it."""
    if not _competes(hold, head):
        return False
    if head.queue.line.is_idle_only(head.entry):  # It preempts nobody.
        return True
    if head.queue is hold.queue:
        return not permits(head.queue.spec.preemption.within_queue, head.entry.fact, hold.entry.fact)
    scene = _cleared(state, hold.queue.tree, hold.victims)
    own_victims = [each for each in head.targets if each.queue is head.queue and each.fact.key not in scene.gone]
    newcomer = Contender(head.entry.fact, head.queue, head.assignment.usage)
    holder = Contender(hold.entry.fact, hold.queue, hold.usage)
    return not could_preempt(state.options, without(scene.usage, own_victims), newcomer, holder)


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

"""One scheduling cycle: each queue's head is nominated alone, and then they claim quota in order.

A cycle of a large tree may pause between two heads, and go on in a later pass. If facts have come meanwhile, the
nominations still give the order and the refusals, as if the cycle had ended first, but a winner is nominated afresh.
"""

from collections.abc import Generator, Iterable
from dataclasses import replace
from itertools import chain

from kueue.scheduler import backfill, future, holds, protection
from kueue.scheduler.decisions import Admit, Preempt, Victim
from kueue.scheduler.facts import Policy, Reserved, Usage
from kueue.scheduler.line import Entry
from kueue.scheduler.nomination import Nomination, kept_from_borrowers, pod_set_assignments
from kueue.scheduler.passes import Pass, Steps
from kueue.scheduler.quota import Sketch
from kueue.scheduler.reasons import AwaitingPodsReady, AwaitingVictims, Blocked, HeldForPreemptor, Reason
from kueue.scheduler.records import Queue, Tree
from kueue.scheduler.state import State
from kueue.scheduler.victims import Scene, without


class Cycle:
    def __init__(self, state: State, this_pass: Pass) -> None:
        self._state = state
        self._pass = this_pass
        self._scene = Scene(state.locals, now=this_pass.now)
        self._charged = Sketch()  # With the claims of the heads that go first but cannot start yet.
        self._cleared = Sketch()  # The same, without their victims.
        self._kept: list[tuple[Queue, Usage]] = []  # The claims of the refused heads.
        self._victims: set[str] = set()
        self._claimant: str | None = None  # The last such head.
        self.admitted = False
        self.evicted = False
        self.parked = False
        self.halted = False
        self.outdated = False  # Facts came during a pause.
        self._paused = False
        self._contentious = 0  # How often a head had victims in view, was refused, or had flavors left to try.

    def run(self, heads: list[tuple[Entry, Queue]], may_pause: bool) -> Steps:
        nominations = []
        for entry, queue in heads:
            if self._is_current(entry, queue) and (head := self._nominate_safely(entry, queue)):
                nominations.append(head)
            if may_pause and self._pass.must_pause():
                yield from self._pause(queue.tree)
        for head in self._in_order(nominations) if len(nominations) > 1 else nominations:
            if self.halted or self._pass.admissions_left <= 0:
                break
            self._pass.skips.setdefault(head.queue.name, 0)
            if self._paused:
                self._serve_after_pause(head)
            elif head.viable:
                self._claim(head)
            else:
                self._refuse(head, self._scene)
            # The engine must know of a halt before the Pods that it waits for can become ready.
            if may_pause and not self.halted and self._pass.must_pause():
                yield from self._pause(head.queue.tree)
        return self._pass

    @property
    def would_repeat(self) -> bool:
        """Whether the same heads would only have one preemptor find again the victims that it has just evicted."""
        return self._pass.preemptor is not None and self._contentious == 1 and not self._paused

    def _pause(self, tree: Tree) -> Generator[None, Pass, None]:
        stirs, generations, self._paused = tree.stirs, _generations(tree), True
        self._pass = yield
        self.outdated |= tree.stirs != stirs
        before = self._scene
        self._scene = Scene(self._state.locals, now=self._pass.now, met_protection=before.met_protection)
        if _generations(tree) == generations:  # Ranking the borrowers again could take most of each pass.
            self._scene.borrowers, self._scene.rivals = before.borrowers, before.rivals

    def _is_current(self, entry: Entry, queue: Queue) -> bool:
        return not self.outdated or queue.line.head() is entry

    def _serve_after_pause(self, head: Nomination) -> None:
        entry, queue = head.entry, head.queue
        if not self._is_current(entry, queue):
            return
        if not head.viable and entry not in self._scene.met_protection:
            self._refuse(head, self._scene)
        elif head.viable and (not (self.outdated or head.asks or queue.tree.timed) or self._shares_victim(head)):
            self._claim(head)
        else:
            self._serve_afresh(head)

    def _serve_afresh(self, head: Nomination) -> None:
        """For a head whose nomination rests on what may have changed: the facts, the time, or shared nodes."""
        scene = Scene(self._state.locals, now=self._pass.now)
        fresh = holds.nominate(self._state, scene, head.entry, head.queue, head.entry.resume)
        if not (head.viable or fresh.viable):
            self._refuse(fresh, scene)
        elif head.viable and fresh.viable and fresh.assignment.level <= head.assignment.level:
            self._claim(fresh)
        elif self._untouched:
            self.outdated = True
        else:
            self._skip(head)

    def _nominate_safely(self, entry: Entry, queue: Queue) -> Nomination | None:
        try:
            return self._nominate(entry, queue)
        except Exception as fault:
            self._pass.on_fault(entry.fact.key, fault)
            self._pass.reasons[entry.fact.key] = Blocked("the scheduler failed on it: see the manager's log")
            queue.line.park(entry)
            self.parked = True
            return None

    def fill(self, candidates: Iterable[Nomination]) -> None:
        """Admit those that are not heads, and fit, unless the quota is kept for a preemptor."""
        for head in candidates:
            if self.halted or self._pass.admissions_left <= 0:
                break
            if self._yields_to(head) is None:
                self._start(head)

    def _in_order(self, heads: list[Nomination]) -> Iterable[Nomination]:
        """Those that can take up a reserved start go first, and then those whose victims have made room for them."""
        first = [head for head in heads if head.queue.reservation and head.viable and head.is_promised]
        first.sort(key=lambda head: head.queue.reservation.at if head.queue.reservation else 0)
        first += [
            head
            for head in heads
            if head.queue.tree.holds and not head.is_promised and holds.can_start_first(self._state, head, heads)
        ]
        if first:
            served = {head.entry for head in first}
            heads = [head for head in heads if head.entry not in served]
        return chain(first, self._state.nominator.sharing.order(heads, self._charged))

    def _nominate(self, entry: Entry, queue: Queue) -> Nomination:
        queue.attempts += 1
        if entry.resume:
            attempt, generation = entry.scanned
            recent = self._state.options.preserve_scan_progress and attempt == queue.attempts - 1
            if not recent and generation != queue.generation:
                entry.resume = ()
        elif (known := self._pass.preemptor) and known.entry is entry:
            return known
        return holds.nominate(self._state, self._scene, entry, queue, entry.resume)

    def _refuse(self, head: Nomination, scene: Scene) -> None:
        if kept := kept_from_borrowers(head):
            self._charge(head, kept)
            self._kept.append((head.queue, kept))
        reason = protection.refusal(self._state, scene, head)
        self._stay(head, backfill.with_start(head.queue, head.entry, reason) if head.queue.reservation else reason)

    def _claim(self, head: Nomination) -> None:
        queue, usage = head.queue, head.assignment.usage
        if head.targets:
            self._contentious += 1
            if self._shares_victim(head):
                self._skip(head)
                return
        cleared = without(self._cleared, head.targets) if head.targets else self._cleared
        lost = not self._has_room(head, cleared) or (queue.tree.timed and self._is_too_late(head))
        if lost or (head.asks and not self._untouched and not self._state.nominator.keeps_nodes(head)):
            self._skip(head)
        elif preemptor := self._yields_to(head):
            self._stay(head, HeldForPreemptor(preemptor))
        elif head.targets:
            self._cleared = cleared
            self._preempt(head)
        elif self._victims and not Sketch().fits(queue, usage):
            # The room that it counts on is still taken by another head's victims.
            self._charge(head, usage)
            head.entry.resume = ()
            holds.grant(self._state, head, self._victims, self._pass.now, renew=False)
        else:
            self._start(head)

    def _has_room(self, head: Nomination, cleared: Sketch) -> bool:
        """What a refused head waits for is not kept from a queue that may always reclaim its nominal quota."""
        queue, usage = head.queue, head.assignment.usage
        if cleared.fits(queue, usage):
            return True
        if not (self._kept and queue.spec.preemption.reclaim is Policy.ANY and cleared.within_quota(queue, usage)):
            return False
        unkept = Sketch(cleared)
        for other, kept in self._kept:
            unkept.charge(other, kept, -1)
        return unkept.fits(queue, usage)

    def _shares_victim(self, head: Nomination) -> bool:
        return not self._victims.isdisjoint([target.fact.key for target in head.targets])

    def _is_too_late(self, head: Nomination) -> bool:
        """Whether an earlier head has taken the room that it would need at some horizon."""
        limits = future.limits(head.queue, head.entry.fact, self._pass.now) if self.admitted else None
        return limits is not None and not limits.allow(head.assignment.usage, head.targets)

    def _yields_to(self, head: Nomination) -> str | None:
        tree = head.queue.tree
        if tree.holds and (hold := holds.binding(self._state, head)):
            hold.bound_someone = True
            return hold.entry.fact.key
        if tree.promises and (rival := protection.binding(self._state, head, self._pass.now)):
            tree.promises[rival].bound_someone = True
            return rival
        return None

    def _start(self, head: Nomination) -> None:
        if self._state.unready:
            self.halted = True
            self._pass.reasons[head.entry.fact.key] = AwaitingPodsReady(min(self._state.unready))
        else:
            self._admit(head)

    @property
    def _untouched(self) -> bool:
        return not self.admitted and self._claimant is None

    def _skip(self, head: Nomination) -> None:
        self._note_scan(head)
        if not self._state.options.preserve_scan_progress:
            head.entry.resume = ()
        if head.targets:
            self._pass.skips[head.queue.name] += 1
        if self._claimant is not None:
            head.queue.tree.outranked[head.entry.fact.key] = self._claimant

    def _stay(self, head: Nomination, reason: Reason) -> None:
        entry, queue, tree = head.entry, head.queue, head.queue.tree
        resumed = bool(entry.resume)
        self._contentious += 1
        self._note_scan(head)
        if entry.resume or (resumed and queue.spec.strict_fifo):
            return
        key = entry.fact.key
        if queue.line.owes_reasons:
            self._pass.reasons[key] = reason
        protection.promise(head, reason)
        if key in tree.holds and tree.evicted.keys().isdisjoint(tree.holds[key].victims):
            tree.end_hold(key)
        if not queue.spec.strict_fifo:
            queue.line.park(entry)
            self.parked = True
            if resumed:
                tree.half_scanned.append((entry, queue))
                tree.rescan_at = tree.rescan_at or self._pass.now + self._state.options.rescan_delay

    def _note_scan(self, head: Nomination) -> None:
        self._contentious += bool(head.entry.resume or head.assignment.resume)
        head.entry.resume = head.assignment.resume
        head.entry.scanned = (head.queue.attempts, head.queue.generation)

    def _charge(self, head: Nomination, usage: Usage) -> None:
        self._charged.charge(head.queue, usage)
        self._cleared.charge(head.queue, usage)
        self._claimant = head.entry.fact.key

    def _preempt(self, head: Nomination) -> None:
        entry, queue = head.entry, head.queue
        queue.tree.end_promise(entry.fact.key)
        keys = tuple(target.fact.key for target in head.targets)
        self._victims.update(keys)
        self._charge(head, head.assignment.usage)
        entry.resume = ()
        if not queue.spec.strict_fifo:
            queue.line.sticky = entry
        victims = []
        for target in head.targets:
            running = self._state.running[target.fact.key]
            if not running.fact.evicted:
                self._state.restate(running, replace(running.fact, evicted=True, preemptor_uid=entry.fact.uid))
                running.struck_by = entry.fact.key
                victims.append(Victim(target.fact.key, target.queue.name, target.cause))
        if victims:
            self.evicted = True
            alone = len(queue.tree.evicted) == len(keys) and not (self.admitted or self._paused or queue.tree.promises)
            settled = alone and head.had_no_choice and not self._state.options.fair_sharing
            self._pass.preemptor = head if settled else None
            self._pass.decisions.append(Preempt(entry.fact.key, queue.name, tuple(victims)))
        holds.grant(self._state, head, keys, self._pass.now, renew=bool(victims))
        if queue.line.owes_reasons:
            assert head.assignment.shortage is not None
            self._pass.reasons[entry.fact.key] = AwaitingVictims(head.assignment.shortage, keys)

    def _admit(self, head: Nomination) -> None:
        fact, queue, usage = head.entry.fact, head.queue, head.assignment.usage
        for sketch in (self._charged, self._cleared):
            if sketch:
                sketch.charge(queue, usage)
        head.assignment.pod_sets = head.assignment.pod_sets or pod_set_assignments(head)
        now, idle_only = self._pass.now, queue.line.is_idle_only(head.entry)
        deadline = future.deadline(queue, fact, usage, now, head.behind) if queue.tree.backfillers else None
        self._pass.decisions.append(Admit(fact.key, queue.name, head.assignment.pod_sets, idle_only, deadline))
        self._pass.reasons.pop(fact.key, None)
        self._pass.admissions_left -= 1
        self._pass.preemptor = None
        self.admitted = True
        if (hold := queue.tree.holds.get(fact.key)) and hold.bound_someone:
            # Those that waited for this hold compete in the next cycle, or this queue's next head would always win.
            queue.tree.wake_by = now
        reserved = Reserved(
            fact.key,
            fact.uid,
            fact.local_queue,
            queue.name,
            fact.priority,
            fact.queued_at,
            now,
            usage,
            sites=head.assignment.sites,
            ends_by=None if fact.time_limit is None else now + fact.time_limit,
            protection=fact.protection,
            idle_only=idle_only,
        )
        self._state.reserve(head.entry, reserved)


def _generations(tree: Tree) -> int:
    """It rises with every change to what runs in the tree."""
    return sum(queue.generation for queue in tree.queues)


def take_heads(tree: Tree) -> list[tuple[Entry, Queue]]:
    heads = []
    for name in sorted(tree.contenders):
        queue = tree.contenders[name]
        if queue.active and (entry := queue.line.head()):
            heads.append((entry, queue))
        else:
            del tree.contenders[name]
    return heads

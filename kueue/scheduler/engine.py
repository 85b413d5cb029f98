"""The engine: state the facts, then call `decide`.

A pass runs cycles on each stirred tree, in turn, until the tree is at rest. Only then are its parked Workloads woken,
so freed quota is offered first to those that were ready: preemptors, StrictFIFO heads and released victims.
When even they are at rest, heads get their reserved starts, and the gaps that are left are filled.
"""

import math
import pickle
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Self

from kueue.scheduler import backfill, drains, future, holds, protection
from kueue.scheduler.cycle import Cycle, take_heads
from kueue.scheduler.decisions import Evict, Plan
from kueue.scheduler.facts import Options
from kueue.scheduler.gaps import Gaps
from kueue.scheduler.hopeless import park_if_hopeless
from kueue.scheduler.passes import OnFault, Pass, Steps, note_setback, propagate, successor
from kueue.scheduler.records import Scans, Tree, Wake
from kueue.scheduler.sieve import Sieve
from kueue.scheduler.views import Views
from kueue.scheduler.waits import take_waits
from kueue.scheduler.why import why

LONGEST_WAKE_DELAY = 1.0  # A tree that never comes to rest wakes its parked Workloads after this long.
RETRY_FAULT_SECONDS = 10.0
_DEFAULTS = Options()
_Turn = Generator[None, Pass, bool]  # As a cycle's steps. It returns whether it took a cycle's work.


class Engine(Views):
    def __init__(self, options: Options = _DEFAULTS) -> None:
        super().__init__(options)
        self._sieve = Sieve(options)
        self._turns: deque[Tree] = deque()
        self._paused: dict[Tree, _Turn] = {}
        self._alarms: dict[Tree, float] = {}
        self._budgets_due = math.inf  # As the last plan told it. A reader that moves the clock may bring it forward.

    def __getstate__(self) -> dict[str, object]:
        """A paused turn starts again in the copy."""
        return vars(self) | {"_paused": {}}

    def copy(self) -> Self:
        """An engine that decides the same from here on, and whose changes this one does not see."""
        copy: Self = pickle.loads(pickle.dumps(self, pickle.HIGHEST_PROTOCOL))
        return copy

    @property
    def has_work(self) -> bool:
        news = self.forest.stale or self.forest.faults or self.meters.moved or self.placer.has_news
        return bool(self._turns or self.stirred or self.set_aside or news or self.meters.due < self._budgets_due)

    def decide(
        self,
        now: float,
        max_cycles: int | None = None,
        max_admissions: int | None = None,
        on_fault: OnFault = propagate,
        is_overdue: Callable[[], bool] | None = None,
    ) -> Plan:
        """If `on_fault` returns, the pass goes on without the Workload or tree that it was told of.

        A large tree's turn pauses, and the pass ends, once `is_overdue` says so. Without it, paused turns start again.
        """
        self.settle()
        while self.forest.faults:
            on_fault(*self.forest.faults.pop())
        self.advance(now)
        this_pass = Pass(now, math.inf if max_admissions is None else max_admissions, on_fault, is_overdue)
        self._line_up(now)
        cycles_left = math.inf if max_cycles is None else max_cycles
        while self._turns and cycles_left > 0 and this_pass.admissions_left > 0:
            # When one admission blocks all others, the heads of all trees compete for it.
            trees = [self._turns.popleft()]
            while self.options.block_admission and self._turns:
                trees.append(self._turns.popleft())
            try:
                cycles_left -= self._go_on(trees, this_pass)
                if trees[0] in self._paused:
                    break
            except Exception as fault:
                # What was decided so far counts against quota, so the plan must still reach the caller.
                on_fault(trees[0].root.name, fault)
                self._alarms.update(dict.fromkeys(trees, now + RETRY_FAULT_SECONDS))
        self.stirred.clear()  # By the pass's own decisions, which it has followed up.
        self.passes += 1
        if self.meters.moved:
            self.advance(now)  # Budgets are spent at new rates from here on.
        self._budgets_due = self.meters.due
        wake_at = min(self.meters.due, *self._alarms.values()) if self._alarms else self.meters.due
        return Plan(
            decisions=(*this_pass.decisions, *take_waits(self, this_pass.reasons)),
            more=bool(self._turns),
            wake_at=wake_at if wake_at < math.inf else None,
            successful_cycles=this_pass.successful,
            inadmissible_cycles=this_pass.inadmissible,
            preemption_skips=this_pass.skips,
        )

    def _line_up(self, now: float) -> None:
        for tree, alarm in list(self._alarms.items()) if self._alarms else ():
            if tree.retired or alarm <= now:
                del self._alarms[tree]
                self.stir(tree)
        if self._paused:
            for tree in self.stirred.intersection(self._paused):
                if tree.needs_rest:
                    note_setback(tree, now)
            self._turns = deque(dict.fromkeys(successor(tree, now) for tree in self._turns))
            self._paused = {tree: turn for tree, turn in self._paused.items() if not tree.retired}
        if self._turns:
            self._turns = deque([tree for tree in self._turns if not tree.retired])
        newcomers = self.stirred.difference(self._turns) if self._turns else self.stirred
        for tree in sorted(newcomers, key=lambda tree: tree.name) if len(newcomers) > 1 else newcomers:
            if not tree.retired:
                self._turns.append(tree)

    def _go_on(self, trees: list[Tree], this_pass: Pass) -> bool:
        """Take a turn, or the next part of a paused one. Say whether it took a cycle's work."""
        paused = [self._paused.pop(tree) for tree in trees if tree in self._paused] if self._paused else None
        may_pause = this_pass.lets_pause(trees)
        try:
            if paused and may_pause:
                (turn := paused[0]).send(this_pass)
            else:
                next(turn := self._take_turn(trees, this_pass, may_pause))
        except StopIteration as end:
            if trees[0].set_back_at is not None and not trees[0].needs_rest:
                trees[0].set_back_at = None
            return bool(end.value)
        self._paused[trees[0]] = turn
        self._turns.append(trees[0])
        return True

    def _take_turn(self, trees: list[Tree], this_pass: Pass, may_pause: bool) -> _Turn:
        """The trees that have more to do line up again."""
        for tree in trees:
            if tree.drains:
                self._clear_drained(tree, this_pass)
            self._prepare(tree, this_pass.now)
        if self.options.block_admission:  # A halted cycle parks nobody, so there is nothing for the sieve to foresee.
            heads = [head for tree in trees for head in take_heads(tree)]
        else:
            heads = self._sieve.sift(trees[0])
        scans = tuple([(entry.fact.key, entry.resume) for entry, _ in heads]) if heads else ()
        if not heads or (scans in trees[0].seen and all(scans in tree.seen for tree in trees)):
            worked = False
            for tree in trees:
                stirs = tree.stirs
                bound = self._revise(tree, this_pass.now)
                if tree.contenders:
                    this_pass = yield from self._give_reasons(tree, this_pass, may_pause)
                self._rest(tree, this_pass, bound, outdated=tree.stirs != stirs)
                worked = worked or tree.timed or bool(tree.idlers)
            return worked
        for tree in trees:
            tree.outranked.clear()
        cycle = Cycle(self, this_pass)
        this_pass = yield from cycle.run(heads, may_pause)
        this_pass.successful += cycle.admitted
        this_pass.inadmissible += not cycle.admitted
        if cycle.halted:
            self.halted.update(trees)
        for tree in trees:
            self._follow_up(tree, cycle, scans)
        self._turns.extend(trees)
        return True

    def _clear_drained(self, tree: Tree, this_pass: Pass) -> None:
        due = [each for each in tree.drains if each.evicts and each.drained.by <= this_pass.now]
        if not due or tree.cleared_for == due[-1].drained.by:
            return
        for fact, drained in drains.occupants(tree, due):
            if not fact.evicted:
                self.restate(self.running[fact.key], replace(fact, evicted=True))
                this_pass.decisions.append(Evict(fact.key, fact.cluster_queue, drained))
        tree.cleared_for = due[-1].drained.by

    def _prepare(self, tree: Tree, now: float) -> None:
        if tree.holds or tree.evicted:
            holds.refresh(self, tree, now)
        if tree.rescan_at is not None and now >= tree.rescan_at:
            self._rescan(tree)
        if tree.wake or tree.echo:
            if tree.wake_by is None:
                tree.wake_by = now + LONGEST_WAKE_DELAY
            elif now >= tree.wake_by:
                self._wake(tree)

    def _rescan(self, tree: Tree) -> None:
        for entry, queue in tree.half_scanned:
            if entry.lane is not None:
                queue.line.move(entry.lane, queue.line.ready)
                tree.contenders[queue.name] = queue
        tree.half_scanned, tree.rescan_at = [], None
        tree.seen.clear()

    def _follow_up(self, tree: Tree, cycle: Cycle, scans: Scans) -> None:
        if cycle.admitted or cycle.evicted or cycle.outdated:
            tree.seen.clear()
            if cycle.would_repeat:
                tree.seen.add(scans)
        elif cycle.parked:
            tree.seen.clear()
            park_if_hopeless(tree, take_heads(tree))
        else:
            tree.seen.add(scans)

    def _revise(self, tree: Tree, now: float) -> bool:
        """Bring promises and reserved starts up to date, and say whether they may have kept a head waiting."""
        # StrictFIFO heads are never parked, and need another turn if what kept them waiting has changed.
        if retry := bool(tree.promises):
            protection.ring(tree, now)
        if tree.backfillers and backfill.revise(self, tree) and len(tree.queues) > 1:
            retry = True
            tree.want_wake()
        return retry

    def _give_reasons(self, tree: Tree, this_pass: Pass, may_pause: bool) -> Steps:
        stirs = tree.stirs
        for entry, queue in take_heads(tree):
            untold = entry.fact.key not in this_pass.reasons or queue.spec.backfill
            if untold and queue.line.owes_reasons and tree not in self.halted:
                this_pass.reasons[entry.fact.key] = why(self, entry)
                if may_pause and this_pass.must_pause():
                    this_pass = yield
                    if tree.stirs != stirs:
                        break
        return this_pass

    def _rest(self, tree: Tree, this_pass: Pass, retry: bool, outdated: bool) -> None:
        """More cycles would only repeat themselves. Wake the parked if that is due, or else leave the tree alone."""
        if outdated:
            self._turns.append(tree)
            return
        patient = tree.wake is Wake.AFTER_VICTIMS and tree.evicted
        if not patient:
            woken = (tree.wake or tree.echo) and (self._wake(tree) or retry)
            if woken or self._fill_gaps(tree, this_pass):
                self._turns.append(tree)
                return
            tree.echo = False  # Nobody was parked.
        tree.set_back_at = None
        self._set_alarm(tree, this_pass.now)

    def _fill_gaps(self, tree: Tree, this_pass: Pass) -> bool:
        tree.set_back_at = None
        if not (tree.backfillers or tree.idlers) or tree in self.halted:
            return False
        cycle = Cycle(self, this_pass)
        cycle.fill(Gaps(self, tree).candidates())
        this_pass.successful += cycle.admitted
        if cycle.admitted:
            tree.seen.clear()  # Shares have moved, so a head may have victims now.
        if cycle.halted:
            self.halted.add(tree)
        return cycle.admitted or this_pass.admissions_left <= 0

    def _set_alarm(self, tree: Tree, now: float) -> None:
        if not (tree.wake_by or tree.rescan_at or tree.holds or tree.promises or tree.timed):
            self._alarms.pop(tree, None)
            return
        alarms = [at for at in (tree.wake_by, tree.rescan_at, *(hold.until for hold in tree.holds.values())) if at]
        alarms += (each.at for each in tree.promises.values() if not each.rung)
        if tree.timed:
            deadlines = [each.drained.by for each in tree.drains if each.evicts]
            alarms += (at for at in (*deadlines, *(each.at for each in future.firm(tree))) if at > now)
        if alarms:
            self._alarms[tree] = min(alarms)
        else:
            self._alarms.pop(tree, None)

    def _wake(self, tree: Tree) -> bool:
        woken = False
        for queue in tree.queues:
            queue.generation += not tree.wake
            if queue.line.parked.workloads and not self._sieve.would_park_again(queue):
                queue.line.wake_all()
                tree.contenders[queue.name] = queue
                woken = True
        tree.echo = tree.echo and bool(tree.wake)
        tree.wake, tree.wake_by = Wake.NONE, None
        tree.half_scanned, tree.rescan_at = [], None
        tree.seen.clear()
        return woken

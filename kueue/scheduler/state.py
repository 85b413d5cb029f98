"""Takes in the facts about Workloads, and notes which trees they stir. It decides nothing, so a standby runs it too."""

from collections.abc import Mapping

from kueue.scheduler import circles
from kueue.scheduler.classic import Classic
from kueue.scheduler.facts import (
    Node,
    Options,
    Reserved,
    Waiting,
    Workload,
)
from kueue.scheduler.fair import Fair
from kueue.scheduler.line import Entry
from kueue.scheduler.nomination import Nominator
from kueue.scheduler.queues import Queues
from kueue.scheduler.records import Local, Queue, Running, Tree, Wake
from kueue.scheduler.topology.policy import Placer
from kueue.scheduler.victims import note_user


class State(Queues):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.placer = Placer(options, self.flavors)
        sharing = Fair(options) if options.fair_sharing else Classic(options)
        self.nominator = Nominator(options, self.flavors, sharing, self.placer)
        self.running: dict[str, Running] = {}
        self.keys_by_uid: dict[str, str] = {}  # Of the waiting.
        self.unready: set[str] = set()  # Reserved without PodsReady, kept only when that blocks admission.
        self.passes = 0

    def set_node(self, node: Node) -> None:
        self.placer.ground.set_node(node.name, node)

    def remove_node(self, name: str) -> None:
        """It is gone, not ready or cordoned."""
        self.placer.ground.set_node(name, None)

    def set_node_load(self, name: str, load: Mapping[str, int]) -> None:
        """What is requested on a node by the Pods that have no site."""
        self.placer.ground.set_load(name, load)

    def settle(self) -> None:
        super().settle()
        if self.placer.has_news:
            # Queues share nodes even where they share no quota.
            self.placer.take_news()
            for queue in filter(self.placer.places_in, self.forest.queues.values()):
                queue.tree.want_wake(Wake.AFTER_VICTIMS)
                self.stir(queue.tree)

    def _reconsider_flavor(self, name: str) -> None:
        super()._reconsider_flavor(name)
        self.placer.note_flavor(name)

    def set_workload(self, fact: Workload) -> None:
        """State how a Workload is, whatever the engine assumed."""
        before = self.waiting.get(fact.key) or self.running.get(fact.key)
        if before is not None and before.fact == fact:
            return
        if before is not None and before.fact.uid != fact.uid:
            self.remove_workload(fact.key)
            before = None
        if isinstance(fact, Waiting):
            self._set_waiting(fact, before)
        else:
            self._set_reserved(fact, before)

    def remove_workload(self, key: str) -> None:
        record = self.waiting.get(key) or self.running.get(key)
        if record is None:
            return
        queue = self._drop_waiting(record) if isinstance(record, Entry) else self._release(record)
        self._prune(self.locals[record.fact.local_queue])
        if queue is not None:
            circles.note_end(queue.tree, key)
            queue.tree.want_wake()
            self.stir(queue.tree)

    def recall_strikes(self, victim: str, preemptor: str, times: int) -> None:
        """Say that a running Workload had been preempted so many times by another, before this engine began."""
        self.settle()
        if running := self.running.get(victim):
            circles.strike(self.forest.queues[running.fact.cluster_queue].tree, victim, preemptor, times)

    def restate(self, running: Running, fact: Reserved) -> None:
        """Change a reservation in ways that move no quota."""
        queue, local, before = self.forest.queues[fact.cluster_queue], self.locals[fact.local_queue], running.fact
        running.fact = fact
        queue.generation += 1
        if queue.users:
            note_user(queue, before, -1)
            note_user(queue, fact, 1)
        if fact.admitted != before.admitted:
            for tally in (queue.tally, local.tally):
                tally.add(before, -1)
                tally.add(fact, 1)
            self._note_change(queue, local)
        if (fact.evicted, fact.preemptor_uid) != (before.evicted, before.preemptor_uid):
            self.stir(queue.tree)
        if fact.ends_by != before.ends_by:
            self.meters.count_running(before, -1)
            self.meters.count_running(fact, 1)
        tree = queue.tree
        if tree.timed and (fact.ends_by != before.ends_by or before.evicted > fact.evicted):
            tree.forget_future()
            tree.want_wake()
            self.stir(tree)
        if tree.promises and (fact.protection, fact.reserved_at) != (before.protection, before.reserved_at):
            tree.want_wake()
            self.stir(tree)
        self._track(running, queue, local)

    def reserve(self, entry: Entry, fact: Reserved) -> None:
        """Assume the engine's own admission."""
        self._drop_waiting(entry)
        queue = self.forest.queues[fact.cluster_queue]
        horizons, cleared_for = queue.tree.horizons, queue.tree.cleared_for
        for horizon in horizons or ():
            # Even a charge of nothing is needed: an account that a sketch has not met follows the real one.
            horizon.usage.charge(queue, fact.usage, horizon.is_outlasted_by(fact.ends_by))
        self._occupy(Running(fact))
        queue.tree.horizons, queue.tree.cleared_for = horizons, cleared_for
        if queue.usage_based and self.options.admission_fair_sharing is not None:
            local = self.locals[fact.local_queue]
            local.history.penalise(fact.key, fact.usage, self.options.admission_fair_sharing)
            self._reweigh(local)
        if self.meters.moved:
            self.advance(self.now)  # The next admission must see what this one has committed of its budgets.

    def _set_waiting(self, fact: Waiting, before: Entry | Running | None) -> None:
        entry = Entry(fact)
        was_sticky = False
        if isinstance(before, Entry):
            entry.told = before.told if before.fact.asks_the_same(fact) else None
            left = self.locals[before.fact.local_queue].queue
            was_sticky = left is not None and left.line.sticky is before and before.fact.local_queue == fact.local_queue
            if left := self._drop_waiting(before):
                self.stir(left.tree)
        elif before is not None:
            self._note_release(before, self._release(before).tree)
        local = self._local(fact.local_queue)
        self.waiting[fact.key] = entry
        self.keys_by_uid[fact.uid] = fact.key
        local.order.add(entry.rank)
        self._file(entry, local, wake=isinstance(before, Entry))
        if local.queue is not None and was_sticky:
            local.queue.line.sticky = entry
        if before is not None:
            self._prune(self.locals[before.fact.local_queue])

    def _note_release(self, running: Running, tree: Tree) -> None:
        if running.struck_by in self.waiting or running.struck_by in self.running:
            circles.strike(tree, running.fact.key, running.struck_by)
        tree.want_wake(Wake.AFTER_VICTIMS if running.fact.preemptor_uid and tree.evicted else Wake.PROMPT)
        self.stir(tree)

    def _set_reserved(self, fact: Reserved, before: Entry | Running | None) -> None:
        if isinstance(before, Running) and _same_claim(before.fact, fact):
            self.restate(before, fact)
            return
        left = None
        if before is not None:
            left = self._drop_waiting(before) if isinstance(before, Entry) else self._release(before, withdraw=False)
        queue = self._occupy(Running(fact))
        self.stir(queue.tree)
        if left is not None:
            self.stir(left.tree)
            if isinstance(before, Running):
                left.tree.want_wake()
        if before is not None:
            self._prune(self.locals[before.fact.local_queue])

    def _drop_waiting(self, entry: Entry) -> Queue | None:
        local = self.locals[entry.fact.local_queue]
        del self.waiting[entry.fact.key]
        self.keys_by_uid.pop(entry.fact.uid, None)
        local.order.remove(entry.rank)
        self._unfile(entry, local)
        return local.queue

    def _occupy(self, running: Running) -> Queue:
        fact = running.fact
        queue, local = self.forest.queue(fact.cluster_queue), self._local(fact.local_queue)
        self.running[fact.key] = queue.running[fact.key] = running
        self._count(fact, queue, local, 1)
        self._track(running, queue, local)
        return queue

    def _release(self, running: Running, withdraw: bool = True) -> Queue:
        fact = running.fact
        queue, local = self.forest.queues[fact.cluster_queue], self.locals[fact.local_queue]
        del self.running[fact.key], queue.running[fact.key]
        self._count(fact, queue, local, -1)
        if not queue.priorities[fact.priority]:
            del queue.priorities[fact.priority]
        queue.tree.evicted.pop(fact.key, None)
        self._note_ready(fact.key)
        if withdraw and local.history.withdraw(fact.key):
            self._reweigh(local)
        if not queue.exists:
            self.forest.stale.add(queue)
        return queue

    def _count(self, fact: Reserved, queue: Queue, local: Local, sign: int) -> None:
        if fact.sites and sign > 0:
            self.placer.ground.occupy(fact.key, fact.sites)
        elif fact.sites:
            self.placer.ground.vacate(fact.key)
        if queue.tree.timed:
            queue.tree.forget_future()
        if self.meters.by_owner:
            self.meters.count_running(fact, sign)
        if queue.users:
            note_user(queue, fact, sign)
        queue.charge(fact.usage, sign)
        queue.tally.add(fact, sign)
        local.tally.add(fact, sign)
        queue.priorities[fact.priority] += sign
        queue.generation += 1
        self._note_change(queue, local)

    def _track(self, running: Running, queue: Queue, local: Local) -> None:
        fact = running.fact
        if fact.evicted:
            if not self.passes and fact.key not in queue.tree.evicted:
                self._follow_preemptor(fact)
            queue.tree.evicted[fact.key] = running
        else:
            queue.tree.evicted.pop(fact.key, None)
            running.struck_by = None
        if fact.admitted:
            local.history.confirm(fact.key)
        if fact.pods_ready:
            self._note_ready(fact.key)
        elif self.options.block_admission:
            self.unready.add(fact.key)

    def _follow_preemptor(self, victim: Reserved) -> None:
        """A standby decides nothing, so it learns from the victims whom the leader keeps at the head of a line."""
        entry = self.waiting.get(self.keys_by_uid.get(victim.preemptor_uid or "", ""))
        queue = self.locals[entry.fact.local_queue].queue if entry else None
        if queue is not None and not queue.spec.strict_fifo:
            queue.line.sticky = entry

    def _note_ready(self, key: str) -> None:
        self.unready.discard(key)
        while self.halted and not self.unready:
            self.stir(self.halted.pop())


def _same_claim(before: Reserved, after: Reserved) -> bool:
    same_queues = (before.cluster_queue, before.local_queue) == (after.cluster_queue, after.local_queue)
    return (
        same_queues and before.priority == after.priority and (before.usage, before.sites) == (after.usage, after.sites)
    )

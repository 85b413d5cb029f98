"""Takes facts in, and notes which trees they stir. It decides nothing, so a standby can run it too."""

from collections.abc import Mapping

from kueue.scheduler import circles
from kueue.scheduler.classic import Classic
from kueue.scheduler.facts import (
    ClusterQueue,
    Cohort,
    Consumed,
    Flavor,
    LocalQueue,
    Options,
    Policy,
    Reserved,
    Waiting,
    Workload,
)
from kueue.scheduler.fair import Fair
from kueue.scheduler.forest import Forest
from kueue.scheduler.history import History
from kueue.scheduler.line import Entry
from kueue.scheduler.nomination import Nominator
from kueue.scheduler.records import Local, Queue, Running, Tree, Wake

_DEFAULTS = Options()


class State:
    def __init__(self, options: Options = _DEFAULTS) -> None:
        self.options = options
        self.flavors: dict[str, Flavor] = {}
        self.nominator = Nominator(options, self.flavors, Fair(options) if options.fair_sharing else Classic(options))
        self.forest = Forest()
        self.locals: dict[str, Local] = {}
        self.waiting: dict[str, Entry] = {}
        self.running: dict[str, Running] = {}
        self.keys_by_uid: dict[str, str] = {}  # Of the waiting.
        self.unready: set[str] = set()  # Reserved without PodsReady, kept only when that blocks admission.
        self.passes = 0
        self.stirred: set[Tree] = set()
        self.halted: set[Tree] = set()  # Stopped by the unready.
        self.set_aside: set[str] = set()  # Waiting Workloads that may not be tried, and have not been told so.
        self.changed_queues: set[str] = set()
        self.changed_locals: set[str] = set()
        self.changed_cohorts: set[str] = set()
        self.reshelved: set[str] = set()  # Queues in which Workloads were parked or woken.
        self._namespaces: dict[str, Mapping[str, str]] = {}
        self._locals_in: dict[str, set[str]] = {}  # By namespace.

    def set_flavor(self, flavor: Flavor) -> None:
        if self.flavors.get(flavor.name) != flavor:
            self.flavors[flavor.name] = flavor
            self._reconsider_flavor(flavor.name)

    def remove_flavor(self, name: str) -> None:
        if self.flavors.pop(name, None):
            self._reconsider_flavor(name)

    def _reconsider_flavor(self, name: str) -> None:
        for queue in self.forest.queues.values():
            if any(name in group.flavors for group in queue.spec.resource_groups):
                self.forest.stale.add(queue)

    def set_cohort(self, cohort: Cohort) -> None:
        branch = self.forest.branches.get(cohort.name)
        if branch is None or not branch.exists or branch.spec != cohort:
            self.forest.set_branch(cohort, exists=True)

    def remove_cohort(self, name: str) -> None:
        if name in self.forest.branches and self.forest.branches[name].exists:
            self.forest.set_branch(Cohort(name), exists=False)

    def set_cluster_queue(self, spec: ClusterQueue) -> None:
        queue = self.forest.queue(spec.name)
        if not queue.exists or queue.spec != spec:
            self._respecify(queue, spec, exists=True)

    def remove_cluster_queue(self, name: str) -> None:
        queue = self.forest.queues.get(name)
        if queue is not None and queue.exists:
            self._respecify(queue, ClusterQueue(name, active=False), exists=False)

    def _respecify(self, queue: Queue, spec: ClusterQueue, exists: bool) -> None:
        refile = spec.usage_based != queue.spec.usage_based or exists != queue.exists
        self.forest.set_queue(queue, spec, exists)
        queue.usage_based = spec.usage_based and self.options.admission_fair_sharing is not None
        if spec.strict_fifo:
            queue.line.sticky = None
        for key in list(queue.locals):
            self._connect(self.locals[key], refile)

    def set_namespace(self, name: str, labels: Mapping[str, str]) -> None:
        if self._namespaces.get(name, {}) == labels:
            return
        if labels:
            self._namespaces[name] = labels
        else:
            del self._namespaces[name]
        for key in self._locals_in.get(name, ()):
            self._connect(self.locals[key])

    def remove_namespace(self, name: str) -> None:
        self.set_namespace(name, {})

    def set_local_queue(self, fact: LocalQueue) -> None:
        local = self._local(fact.key)
        if local.fact != fact:
            local.fact = fact
            local.history.restore(fact.consumed)
            self._connect(local)
            self._reweigh(local)

    def remove_local_queue(self, key: str) -> None:
        local = self.locals.get(key)
        if local is not None and local.fact is not None:
            local.fact, local.history, local.usage = None, History(), 0.0
            self._connect(local)
            self.changed_locals.add(key)
            self._prune(local)

    def sample(self, local_queue: str, now: float) -> Consumed | None:
        """Fold the present into a LocalQueue's past usage. None without admission fair sharing."""
        local, settings = self.locals.get(local_queue), self.options.admission_fair_sharing
        if local is None or local.fact is None or settings is None:
            return None
        consumed = local.history.sample(local.tally.admitted, now, settings)
        self._reweigh(local)
        return consumed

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
            queue.tree.strikes.pop(key, None)
            circles.note_news(queue.tree)
            queue.tree.want_wake()
            self.stir(queue.tree)

    def _set_waiting(self, fact: Waiting, before: Entry | Running | None) -> None:
        entry = Entry(fact, self.passes if before is None else before.arrived)
        was_sticky = False
        if isinstance(before, Entry):
            entry.told = before.told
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
        elif local.queue is not None:
            circles.note_news(local.queue.tree)

    def _note_release(self, running: Running, tree: Tree) -> None:
        if running.struck_by is not None:
            circles.strike(tree, running.fact.key, running.struck_by, self.passes - 1)
        tree.want_wake(Wake.AFTER_VICTIMS if running.fact.preemptor_uid and tree.evicted else Wake.PROMPT)
        self.stir(tree)

    def _set_reserved(self, fact: Reserved, before: Entry | Running | None) -> None:
        if isinstance(before, Running) and _same_claim(before.fact, fact):
            self.restate(before, fact)
            return
        left = None
        if before is not None:
            left = self._drop_waiting(before) if isinstance(before, Entry) else self._release(before, withdraw=False)
        queue = self._occupy(Running(fact, self.passes if before is None else before.arrived))
        self.stir(queue.tree)
        if left is not None:
            self.stir(left.tree)
            if isinstance(before, Running):
                left.tree.want_wake()
        if before is not None:
            self._prune(self.locals[before.fact.local_queue])

    def restate(self, running: Running, fact: Reserved) -> None:
        """Change a reservation in ways that move no quota."""
        queue, local, before = self.forest.queues[fact.cluster_queue], self.locals[fact.local_queue], running.fact
        running.fact = fact
        queue.generation += 1
        if fact.admitted != before.admitted:
            for tally in (queue.tally, local.tally):
                tally.add(before, -1)
                tally.add(fact, 1)
            self._note_change(queue, local)
        if (fact.evicted, fact.preemptor_uid) != (before.evicted, before.preemptor_uid):
            self.stir(queue.tree)
        self._track(running, queue, local)

    def reserve(self, entry: Entry, fact: Reserved) -> None:
        """Assume the engine's own admission."""
        self._drop_waiting(entry)
        queue = self._occupy(Running(fact, entry.arrived))
        if queue.usage_based and self.options.admission_fair_sharing is not None:
            local = self.locals[fact.local_queue]
            local.history.penalise(fact.key, fact.usage, self.options.admission_fair_sharing)
            self._reweigh(local)

    def settle(self) -> None:
        """Bring the trees up to date with the queues and cohorts. It costs nothing when they already are."""
        if not self.forest.stale:
            return
        for node in self.forest.rebuild():
            if not isinstance(node, Queue):
                self.changed_cohorts.add(node.name)
                continue
            self.changed_queues.add(node.name)
            self.reshelved.add(node.name)
            if not (node.exists or node.running or node.locals):
                del self.forest.queues[node.name]
                continue
            node.generation += 1
            node.line.forget_trials()
            if node.spec.strict_fifo:
                node.line.wake_all()
            node.tree.contenders[node.name] = node
            node.tree.want_wake()
            self.stir(node.tree)
        self.stirred = {tree for tree in self.stirred if not tree.retired}
        self.halted = {tree for tree in self.halted if not tree.retired}

    def stir(self, tree: Tree) -> None:
        tree.seen.clear()
        self.stirred.add(tree)

    def _local(self, key: str) -> Local:
        local = self.locals.get(key)
        if local is None:
            local = self.locals[key] = Local(key)
            self._locals_in.setdefault(local.namespace, set()).add(key)
        return local

    def _prune(self, local: Local) -> None:
        if local.fact is None and not local.order and not local.tally.count:
            del self.locals[local.key]
            self._locals_in[local.namespace].remove(local.key)
            if not self._locals_in[local.namespace]:
                del self._locals_in[local.namespace]

    def _connect(self, local: Local, refile: bool = False) -> None:
        """Put a LocalQueue's Workloads in the line where they now belong."""
        queue = None if local.fact is None or local.fact.stopped else self.forest.queue(local.fact.cluster_queue)
        selector = queue.spec.namespace_selector if queue else None
        selected = selector is not None and selector.matches(self._namespaces.get(local.namespace, {}))
        if queue is local.queue and selected == local.selected and not refile:
            return
        entries = [self.waiting[rank[3]] for rank in local.order]
        if left := local.queue:
            for entry in entries:
                self._unfile(entry, local)
            left.locals.remove(local.key)
            left.tree.want_wake()
            self.stir(left.tree)
            if not left.exists:
                self.forest.stale.add(left)
        local.queue, local.selected = queue, selected
        if queue is not None:
            queue.locals.add(local.key)
        for entry in entries:
            self._file(entry, local)

    def _file(self, entry: Entry, local: Local, wake: bool = False) -> None:
        queue, key = local.queue, entry.fact.key
        if queue is None:
            return
        queue.line.add(entry)
        local.count_requests(entry, 1)
        self._note_change(queue, local)
        if entry.fact.blocked is not None or not local.selected:
            if queue.exists:
                self.set_aside.add(key)
            return
        apart, usage = (local.key, local.usage) if queue.usage_based else ("", 0.0)
        lane = queue.line.join_lane(entry, apart, usage, twins=self.options.park_twins)
        # Where age decides who may be preempted, the verdict on its twins does not hold for an older Workload.
        by_age = Policy.LOWER_OR_NEWER_EQUAL_PRIORITY in (
            queue.spec.preemption.within_queue,
            queue.spec.preemption.reclaim,
        )
        if wake or (by_age and lane.ranks[0] is entry.rank):
            queue.line.move(lane, queue.line.ready)
            self.reshelved.add(queue.name)
        queue.tree.contenders[queue.name] = queue
        self.stir(queue.tree)

    def _unfile(self, entry: Entry, local: Local) -> None:
        if queue := local.queue:
            key, tree = entry.fact.key, queue.tree
            queue.line.remove(entry)
            local.count_requests(entry, -1)
            entry.resume = ()
            self.set_aside.discard(key)
            if tree.holds or tree.expired:
                tree.end_hold(key)
                tree.expired.discard(key)
            self._note_change(queue, local)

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
        queue.charge(fact.usage, sign)
        queue.tally.add(fact, sign)
        local.tally.add(fact, sign)
        queue.priorities[fact.priority] += sign
        queue.generation += 1
        self._note_change(queue, local)

    def _track(self, running: Running, queue: Queue, local: Local) -> None:
        fact = running.fact
        if fact.evicted:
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

    def _note_ready(self, key: str) -> None:
        self.unready.discard(key)
        while self.halted and not self.unready:
            self.stir(self.halted.pop())

    def _note_change(self, queue: Queue, local: Local) -> None:
        self.changed_queues.add(queue.name)
        self.changed_locals.add(local.key)
        if len(queue.path) > 2:
            queue.tree.echo = True

    def _reweigh(self, local: Local) -> None:
        settings = self.options.admission_fair_sharing
        self.changed_locals.add(local.key)
        if settings is None or local.fact is None:
            return
        before, local.usage = local.usage, local.history.figure(local.fact.weight, settings)
        if local.queue is not None and local.queue.usage_based and local.usage != before:
            local.queue.line.set_usage(local.key, local.usage)
            self.stir(local.queue.tree)


def _same_claim(before: Reserved, after: Reserved) -> bool:
    return (before.usage, before.priority, before.cluster_queue, before.local_queue) == (
        after.usage,
        after.priority,
        after.cluster_queue,
        after.local_queue,
    )

"""Takes in the facts about queues, cohorts, flavors and namespaces, and files Workloads in their lines."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping

from kueue.scheduler.budgets import Meter, Meters
from kueue.scheduler.declared_time import declared_costs
from kueue.scheduler.facts import (
    UNPROTECTED,
    Budget,
    ClusterQueue,
    Cohort,
    Consumed,
    Flavor,
    LocalQueue,
    Options,
    Policy,
    Reserved,
    Spent,
    Waiting,
)
from kueue.scheduler.forest import Forest, own_quotas
from kueue.scheduler.history import History
from kueue.scheduler.line import Entry
from kueue.scheduler.reasons import BudgetSpent, BudgetUncounted
from kueue.scheduler.records import Local, Queue, Tree


class Queues:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.now = 0.0
        self.meters = Meters()
        self.flavors: dict[str, Flavor] = {}
        self.forest = Forest()
        self.locals: dict[str, Local] = {}
        self.waiting: dict[str, Entry] = {}
        self.stirred: set[Tree] = set()
        self.halted: set[Tree] = set()  # Stopped by the unready.
        self.set_aside: set[str] = set()  # Waiting Workloads that may not be tried, and have not been told so.
        self.changed_queues: set[str] = set()
        self.changed_locals: set[str] = set()
        self.changed_cohorts: set[str] = set()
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
            listed = any(name in group.flavors for group in queue.spec.resource_groups)
            if listed or any(flavor == name for flavor, _ in queue.tally.reserved):
                queue.reservation = None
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
        policies = spec.preemption.within_queue, spec.preemption.reclaim
        queue.preempts_by_age = Policy.LOWER_OR_NEWER_EQUAL_PRIORITY in policies
        if spec.strict_fifo:
            queue.line.sticky = None
        for key in list(queue.locals):
            self._connect(self.locals[key], refile)
        self._set_budget(queue.name, spec.budget)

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
            self._set_budget(fact.key, fact.budget)

    def remove_local_queue(self, key: str) -> None:
        local = self.locals.get(key)
        if local is not None and local.fact is not None:
            local.fact, local.history, local.usage = None, History(), 0.0
            self._connect(local)
            self._set_budget(key, None)
            self.changed_locals.add(key)
            self._prune(local)

    def set_spent(self, owner: str, spent: Spent) -> None:
        """Replace the count of a LocalQueue, by its key, or of a ClusterQueue. State its running Workloads first."""
        self.meters.uncounted.discard(owner)
        if meter := self.meters.by_owner.get(owner):
            meter.restart(spent)
            self.meters.touch(owner)

    def mark_uncounted(self, owner: str) -> None:
        """Hold back the work that a queue's budget covers, and no other, until `set_spent` is called for it."""
        self.meters.uncounted.add(owner)
        self.meters.touch(owner)

    def advance(self, now: float) -> None:
        """Move the clock, which spends budgets. It decides nothing."""
        self.now = now
        # A Workload that is queued again touches its meters, so this takes a second round, which changes no verdict.
        while self.meters.moved or now >= self.meters.due:
            for meter in self.meters.take_due(now):
                self._advance_meter(meter)
            self.meters.reset_due()

    def budget_bar(self, entry: Entry, queue: Queue) -> BudgetSpent | BudgetUncounted | None:
        """Return why a waiting Workload is not within the budgets of its two queues, or None if it is."""
        if not self.meters.by_owner:
            return None
        costs = declared_costs(entry.shape, entry.fact.time_limit)
        return self.meters.bar(costs, entry.fact.local_queue, queue.name)

    def _advance_meter(self, meter: Meter) -> None:
        was_exhausted = meter.exhausted
        self._requeue_for_budget(meter.advance(self.now, is_counted=meter.owner not in self.meters.uncounted))
        if meter.exhausted != was_exhausted:
            (self.changed_locals if meter.owner in self.locals else self.changed_queues).add(meter.owner)
        self._review_reserved_start(meter.owner)

    def _set_budget(self, owner: str, budget: Budget | None) -> None:
        meter = self.meters.by_owner.get(owner)
        if budget is None:
            self._requeue_for_budget(self.meters.remove(owner))
            if meter is not None:
                self._review_reserved_start(owner)
        elif meter is None:
            self.meters.by_owner[owner] = self._new_meter(owner, budget)
            self.meters.touch(owner)
        elif meter.budget != budget:
            meter.budget = budget
            self.meters.touch(owner)

    def _new_meter(self, owner: str, budget: Budget) -> Meter:
        """Make a meter that knows the Workloads which already run or wait in its queue."""
        running: Iterable[Reserved]
        waiting: Iterable[Entry]
        if local := self.locals.get(owner):
            meter = Meter(owner, budget, local.tally.reserved)
            # Its Workloads keep their quota in another ClusterQueue if the LocalQueue is made again.
            queues = self.forest.queues.values() if local.tally.count else ()
            running = (
                each.fact for queue in queues for each in queue.running.values() if each.fact.local_queue == owner
            )
            waiting = [self.waiting[rank[3]] for rank in local.order] if local.queue else ()
        else:
            queue = self.forest.queues[owner]
            meter = Meter(owner, budget, queue.tally.reserved)
            running, waiting = (each.fact for each in queue.running.values()), queue.line.entries.values()
        for fact in running:
            meter.commitments.count(fact, 1)
        for entry in waiting:
            meter.waiting.add(entry.fact.key, declared_costs(entry.shape, entry.fact.time_limit))
        return meter

    def _requeue_for_budget(self, keys: set[str]) -> None:
        """Queue these Workloads again, since a budget's verdict on them may have changed."""
        for entry in sorted((self.waiting[key] for key in keys), key=lambda entry: entry.rank):
            local = self.locals[entry.fact.local_queue]
            assert local.queue is not None
            sticky = local.queue.line.sticky  # A preemptor keeps its place at the head.
            self._unfile(entry, local)
            self._file(entry, local, wake=True)
            local.queue.line.sticky = sticky
            self.stir(local.queue.tree)

    def _review_reserved_start(self, owner: str) -> None:
        """Have backfill look again, since the start that it can promise depends on what is left of the budget."""
        queue = self.locals[owner].queue if owner in self.locals else self.forest.queues.get(owner)
        if queue is not None and queue.reservation is not None:
            self.stir(queue.tree)

    def sample(self, local_queue: str, now: float) -> Consumed | None:
        """Fold the present into a LocalQueue's past usage. None without admission fair sharing."""
        local, settings = self.locals.get(local_queue), self.options.admission_fair_sharing
        if local is None or local.fact is None or settings is None:
            return None
        consumed = local.history.sample(local.tally.admitted, now, settings)
        self._reweigh(local)
        return consumed

    def settle(self) -> None:
        """Bring the trees up to date with the queues and cohorts. It costs nothing when they already are."""
        if not self.forest.stale:
            return
        for node in self.forest.rebuild(self.flavors):
            if not isinstance(node, Queue):
                self.changed_cohorts.add(node.name)
                continue
            self.changed_queues.add(node.name)
            if not (node.exists or node.running or node.locals):
                del self.forest.queues[node.name]
                continue
            if node.exists and node.timed != node.tree.timed:
                node.timed = node.tree.timed
                for key in list(node.locals):
                    self._connect(self.locals[key], refile=True)
            if node.line.idle.workloads:
                node.tree.idlers[node.name] = node
            if self.options.admission_fair_sharing is not None:
                for key in sorted(node.locals):
                    self._reweigh(self.locals[key])  # Its share is of the quota, which may have changed.
            node.generation += 1
            node.users.clear()
            node.line.forget_trials()
            if node.spec.strict_fifo:
                node.line.wake_all()
            node.tree.contenders[node.name] = node
            node.tree.want_wake()
            node.tree.echo |= len(node.path) > 2
            self.stir(node.tree)
        self.stirred = {tree for tree in self.stirred if not tree.retired}
        self.halted = {tree for tree in self.halted if not tree.retired}

    def stir(self, tree: Tree) -> None:
        tree.seen.clear()
        tree.displaced.clear()
        tree.stirs += 1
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
        if queue.reservation is not None and queue.reservation.fact.key == key:
            queue.tree.horizons = None
        for meter in self.meters.of(local.key, queue.name) if self.meters.by_owner else ():
            meter.waiting.add(key, declared_costs(entry.shape, entry.fact.time_limit))
            self.meters.touch(meter.owner)
        bar = self.budget_bar(entry, queue)
        barred = entry.fact.blocked is not None or not local.selected
        # A count follows every election within seconds, so reporting that wait would cost a write for each Workload.
        if (barred or isinstance(bar, BudgetSpent)) and queue.exists:
            self.set_aside.add(key)
        if barred or isinstance(bar, BudgetUncounted) or (bar and not bar.idle_only):
            return
        apart, usage = (local.key, local.usage) if queue.usage_based else ("", 0.0)
        lane = queue.line.join_lane(entry, self._likeness(entry.fact, queue), apart, usage, idle_only=bar is not None)
        if bar:
            queue.tree.idlers[queue.name] = queue
        # Where age decides who may be preempted, the verdict on its twins does not hold for an older Workload.
        if wake or (queue.preempts_by_age and lane.ranks[0] is entry.rank):
            queue.line.move(lane, queue.line.ready)
        queue.tree.contenders[queue.name] = queue
        self.stir(queue.tree)

    def _likeness(self, fact: Waiting, queue: Queue) -> Hashable:
        """All but the pod sets that can decide whether a Workload may start."""
        if not self.options.park_twins:
            return fact.key
        if queue.timed or (queue.spec.protection, fact.protection) != (UNPROTECTED, UNPROTECTED):
            return fact.priority, fact.time_limit, fact.protection
        return fact.priority

    def _unfile(self, entry: Entry, local: Local) -> None:
        if queue := local.queue:
            key, tree = entry.fact.key, queue.tree
            queue.line.remove(entry)
            for meter in self.meters.of(local.key, queue.name) if self.meters.by_owner else ():
                meter.waiting.remove(key)
            local.count_requests(entry, -1)
            entry.resume = ()
            self.set_aside.discard(key)
            if tree.holds or tree.expired:
                tree.end_hold(key)
                tree.expired.discard(key)
            if tree.promises:
                tree.end_promise(key)
            if queue.reservation is not None and queue.reservation.fact.key == key:
                tree.horizons = None
            self._note_change(queue, local)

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
        queue = self.forest.queues.get(local.fact.cluster_queue)
        quota = _quota_by_resource(queue) if queue else {}
        before, local.usage = local.usage, local.history.figure(local.fact.weight, settings, quota)
        if local.queue is not None and local.queue.usage_based and local.usage != before:
            local.queue.line.set_usage(local.key, local.usage)
            self.stir(local.queue.tree)


def _quota_by_resource(queue: Queue) -> dict[str, int]:
    """Return a ClusterQueue's nominal quota over all flavors, or what it may borrow of a resource if it has none."""
    nominal: Counter[str] = Counter()
    ceiling: Counter[str] = Counter()
    for (flavor, resource), quota in own_quotas(queue).items():
        nominal[resource] += quota.nominal
        if account := queue.accounts.get((flavor, resource)):
            ceiling[resource] += account.ceiling
    return {resource: amount or ceiling[resource] for resource, amount in nominal.items()}

"""Read-only views of the state: what statuses, metrics and the visibility API report."""

from collections import Counter
from collections.abc import Iterable

from kueue.scheduler import drains, future, why
from kueue.scheduler.facts import Pair, Quota, Reserved, Usage, Waiting, Workload
from kueue.scheduler.figures import (
    BudgetFigures,
    Changed,
    ClusterQueueFigures,
    CohortFigures,
    Counts,
    Excess,
    LocalQueueFigures,
    Position,
    ReservedStart,
)
from kueue.scheduler.forest import own_quotas
from kueue.scheduler.pages import Pages
from kueue.scheduler.quota import Account, Sketch, add_to, weighted_share
from kueue.scheduler.reasons import Drained, DrainedKind, NoFit, Reason
from kueue.scheduler.records import Branch, Local, Queue
from kueue.scheduler.shapes import Shape
from kueue.scheduler.state import State


class Views(State):
    def workload(self, key: str) -> Workload | None:
        record = self.waiting.get(key) or self.running.get(key)
        return None if record is None else record.fact

    def why(self, key: str) -> Reason | None:
        """None unless it is waiting."""
        self.settle()
        return why.why(self, self.waiting[key]) if key in self.waiting else None

    def never_fits(self, fact: Waiting) -> NoFit | None:
        """Why this Workload could not start even in an idle cluster. None if it could, or its queue is unknown."""
        self.settle()
        local = self.locals.get(fact.local_queue)
        queue = self.forest.queues.get(local.fact.cluster_queue) if local and local.fact else None
        if queue is None or not queue.exists or not queue.tree.sound:
            return None
        return why.never_fits(self, Shape(fact.pod_sets), queue)

    def budget(self, owner: str, now: float) -> BudgetFigures | None:
        """Of a LocalQueue, by its key, or of a ClusterQueue."""
        meter = self.meters.by_owner.get(owner)
        return meter.read(now) if meter else None

    def reserved_start(self, cluster_queue: str) -> ReservedStart | None:
        """As of the last pass."""
        queue = self.forest.queues.get(cluster_queue)
        held = future.standing(queue) if queue else None
        return ReservedStart(held.fact.key, held.start, held.usage, held.budget_may_run_out) if held else None

    def drains_over(self, cluster_queue: str) -> list[Drained]:
        """Its own, its cohorts' and its flavors', the earliest first."""
        self.settle()
        if (queue := self.forest.queues.get(cluster_queue)) is None:
            return []
        flavors = {flavor for flavor, _ in (*own_quotas(queue), *queue.tally.reserved)} or {""}
        return [each.drained for each in queue.tree.drains if any(drains.covers(each, queue, name) for name in flavors)]

    def on_drained(self, kind: DrainedKind, name: str) -> list[Reserved]:
        """What must still stop for a drain to be complete, were its deadline now."""
        self.settle()
        found = []
        for tree in {queue.tree for queue in self.forest.queues.values()}:
            for own in (each for each in tree.drains if (each.drained.kind, each.drained.name) == (kind, name)):
                closures = [own, *(each for each in tree.drains if each.drained.by <= own.drained.by and each != own)]
                found += [fact for fact, drained in drains.occupants(tree, closures) if drained == own.drained]
        return sorted(found, key=lambda fact: fact.key)

    def pending_in_cluster_queue(self, name: str, offset: int, limit: int) -> list[Position]:
        queue = self.forest.queues.get(name)
        return Pages(queue, self.locals).of_cluster_queue(offset, limit) if queue else []

    def pending_in_local_queue(self, key: str, offset: int, limit: int) -> list[Position]:
        local = self.locals.get(key)
        return Pages(local.queue, self.locals).of_local_queue(local, offset, limit) if local and local.queue else []

    def position(self, key: str) -> Position | None:
        queue = self.locals[self.waiting[key].fact.local_queue].queue if key in self.waiting else None
        return Pages(queue, self.locals).position(key) if queue else None

    def cluster_queue_names(self) -> list[str]:
        return sorted(name for name, queue in self.forest.queues.items() if queue.exists)

    def local_queue_keys(self) -> list[str]:
        return sorted(key for key, local in self.locals.items() if local.fact)

    def cohort_names(self) -> list[str]:
        """Those that are only named, too."""
        self.settle()
        return sorted(self.forest.branches)

    def reserved_in(self, cluster_queue: str) -> list[Reserved]:
        queue = self.forest.queues.get(cluster_queue)
        return [running.fact for running in queue.running.values()] if queue else []

    def quotas(self, cluster_queue: str) -> dict[Pair, Quota]:
        """In the order of its spec."""
        queue = self.forest.queues.get(cluster_queue)
        return own_quotas(queue) if queue else {}

    def available(self, cluster_queue: str, pair: Pair) -> int:
        """How much more the queue could reserve now, borrowing included."""
        account = self._listed_account(cluster_queue, pair)
        return max(0, Sketch().available(account)) if account else 0

    def ceiling(self, cluster_queue: str, pair: Pair) -> int:
        """How much the queue could reserve if nothing else ran."""
        account = self._listed_account(cluster_queue, pair)
        return account.ceiling if account else 0

    def _listed_account(self, cluster_queue: str, pair: Pair) -> Account | None:
        self.settle()
        queue = self.forest.queues.get(cluster_queue)
        return queue.account(pair) if queue and pair in own_quotas(queue) else None

    def cluster_queue(self, name: str) -> ClusterQueueFigures:
        self.settle()
        queue = self.forest.queues.get(name) or Queue(name)
        line, tally = queue.line, queue.tally
        ready = line.ready.workloads if queue.active else 0
        return ClusterQueueFigures(
            counts=Counts(ready, len(line.entries) - ready, tally.count, tally.admitted_count),
            reserved=dict(tally.reserved),
            admitted=dict(tally.admitted),
            borrowed=_borrowed(queue, tally.reserved),
            admitted_borrowed=_borrowed(queue, tally.admitted),
            pending_requests=_requests(self.locals[key] for key in queue.locals),
            weighted_share=weighted_share(queue),
            cohorts=tuple(node.name for node in queue.path[1:]),
            cycle=queue.tree.cycle,
            excess=_excess(queue),
            too_deep=queue.tree.too_deep,
        )

    def local_queue(self, key: str) -> LocalQueueFigures:
        self.settle()
        local = self.locals.get(key) or Local(key)
        queue, tally = local.queue, local.tally
        ready = queue.line.ready_among(local.order) if queue and queue.active else 0
        counts = Counts(ready, len(local.order) - ready if queue else 0, tally.count, tally.admitted_count)
        return LocalQueueFigures(counts, dict(tally.reserved), dict(tally.admitted), _requests([local]), local.usage)

    def cohort(self, name: str) -> CohortFigures | None:
        self.settle()
        branch = self.forest.branches.get(name)
        if branch is None:
            return None
        queues = [queue for queue in branch.tree.queues if branch in queue.path]
        reserved: dict[Pair, int] = {}
        for queue in queues:
            add_to(reserved, queue.tally.reserved)
        return CohortFigures(
            parent=branch.spec.parent,
            root=branch.path[-1].name,
            quota={pair: account.quota for pair, account in branch.accounts.items() if account.quota},
            usage={pair: account.usage for pair, account in branch.accounts.items() if account.usage},
            reserved=reserved,
            admitted_workloads=sum(queue.tally.admitted_count for queue in queues),
            weighted_share=weighted_share(branch),
            cycle=branch.tree.cycle,
            excess=_excess(branch),
        )

    def take_changed(self) -> Changed:
        """Whose figures may have changed since the last call, other than by Workloads being parked or woken."""
        self.settle()
        for queue in filter(None, map(self.forest.queues.get, self.changed_queues)):
            self.changed_cohorts.update(node.name for node in queue.path[1:])
        changed = Changed(*map(frozenset, (self.changed_queues, self.changed_locals, self.changed_cohorts)))
        self.changed_queues, self.changed_locals, self.changed_cohorts = set(), set(), set()
        return changed


def _requests(members: Iterable[Local]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for local in members:
        total.update(local.requests)
    return dict(+total)


def _borrowed(queue: Queue, usage: Usage) -> Usage:
    if not queue.spec.cohort:
        return {}
    return {pair: over for pair, amount in usage.items() if (over := amount - queue.accounts[pair].nominal) > 0}


def _excess(node: Queue | Branch) -> tuple[Excess, ...]:
    listed = own_quotas(node)
    found = []
    for pair, account in sorted(node.accounts.items()):
        if account.usage and isinstance(node, Queue) and pair not in listed:
            found.append(Excess(*pair, account.usage, None))
        elif account.usage > account.ceiling and node.tree.sound:
            found.append(Excess(*pair, account.usage, account.ceiling))
    return tuple(found)

"""This module has the tree of cohorts and queues, with their quota and usage, that `top` and the lists show."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from kueue.api.names import OWN_PREFIX
from kueue.lifecycle.queues import ACTIVE, Queue
from kueue.objects import Json
from kueue.quantity import format_amount, to_amount

AMOUNT_FIELDS = ("quota", "used", "borrowed", "lent", "headroom")


@dataclass(slots=True)
class QuotaUsage:
    """The quota and usage of one resource in one flavor. An amount is None if it is unknown or does not apply."""

    quota: int | None = None
    used: int = 0
    borrowed: int | None = None
    lent: int | None = None
    headroom: int | None = None  # This much could be admitted now without preemption, borrowing included.


@dataclass(slots=True)
class UsageNode:
    """A cohort, a ClusterQueue or a LocalQueue."""

    kind: str
    name: str  # A LocalQueue is named as namespace/name.
    state: str = "Active"
    pending: int = 0
    admitted: int = 0
    stopping: int = 0  # These Pods have been told to stop, and count as usage until they have.
    resources: dict[tuple[str, str], QuotaUsage] = field(default_factory=dict)  # The key is (flavor, resource).
    waiting: Counter[str] | None = None  # These are the pending Workloads' requests, which have no flavor yet.
    conditions: list[Json] = field(default_factory=list)  # These report drains, budgets and reserved starts.
    children: list["UsageNode"] = field(default_factory=list)

    def walk(self) -> Iterator["UsageNode"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def total(self, field_name: str) -> dict[str, int]:
        """Sum one field of `QuotaUsage` over the flavors, for each resource."""
        total: Counter[str] = Counter()
        for (_, resource), usage in self.resources.items():
            if (amount := getattr(usage, field_name)) is not None:
                total[resource] += amount
        return total

    def to_json(self) -> Json:
        resources = [
            {"flavor": flavor, "resource": resource}
            | {
                each: format_amount(resource, amount)
                for each in AMOUNT_FIELDS
                if (amount := getattr(usage, each)) is not None
            }
            for (flavor, resource), usage in self.resources.items()
        ]
        document: Json = {"kind": self.kind, "name": self.name, "state": self.state, "resources": resources}
        document |= {"pendingWorkloads": self.pending, "admittedWorkloads": self.admitted}
        if self.stopping:
            document["stoppingPods"] = self.stopping
        if self.conditions:
            document["conditions"] = self.conditions
        if self.waiting is not None:
            document["waiting"] = {name: format_amount(name, amount) for name, amount in self.waiting.items()}
        return document | {"children": [child.to_json() for child in self.children]}


def queue_node(queue: Queue) -> UsageNode:
    """Return a node with what the status of a ClusterQueue or a LocalQueue says."""
    node = UsageNode(
        queue.obj["kind"], queue.key, queue_state(queue), queue.pending_workloads, queue.admitted_workloads
    )
    node.conditions = [each for each in queue.status.get("conditions") or () if each["type"].startswith(OWN_PREFIX)]
    for flavor in queue.flavors_reservation:
        for each in flavor.get("resources") or ():
            used = to_amount(each["name"], each.get("total", 0))
            node.resources[flavor["name"], each["name"]] = QuotaUsage(used=used)
    return node


def queue_state(queue: Queue) -> str:
    """Return `Active`, or the reason why the queue is not active."""
    return "Active" if queue.active else queue.condition(ACTIVE).get("reason", "Unknown")


def queues_by_name(roots: Iterable[UsageNode]) -> dict[str, UsageNode]:
    return {node.name: node for root in roots for node in root.walk() if node.kind == "ClusterQueue"}

"""This module defines the future events that limit what may start now, and the time slots in which they fall."""

from collections.abc import Iterable
from dataclasses import dataclass

from kueue.scheduler.cache.quota import QuotaNode, UsageOverlay
from kueue.scheduler.cache.records import ClusterQueueState
from kueue.scheduler.model.inputs import Usage, WaitingWorkload
from kueue.scheduler.model.reasons import Drained


@dataclass(frozen=True, slots=True)
class MaintenanceWindow:
    """From a given time on, the quota of a queue or cohort, or all the quota in a flavor, may not be used."""

    cause: Drained  # It names the object, and the time.
    node: QuotaNode | None  # This is None for a flavor.

    @property
    def at(self) -> float:
        return self.cause.by

    def covers(self, queue: ClusterQueueState, flavor: str) -> bool:
        """Return True if everything that the queue runs in this flavor is on the quota that goes away."""
        return self.cause.name == flavor if self.node is None else self.node in queue.path


def withhold(usage: UsageOverlay, windows: Iterable[MaintenanceWindow]) -> None:
    """Count the windows' quota as fully used. That leaves the other queues just what they would have without it."""
    nodes = [window.node for window in windows if window.node is not None]
    for node in sorted(nodes, key=lambda node: -len(node.path)):
        unused = {key: account.quota - usage.used(account) for key, account in node.accounts.items()}
        usage.charge(node, {key: amount for key, amount in unused.items() if amount > 0})


@dataclass(frozen=True, slots=True)
class ReservedStart:
    """When a waiting Workload is to start, and on what quota."""

    workload: WaitingWorkload
    queue: ClusterQueueState
    usage: Usage
    # A firm start is a promise, and binds other queues. Otherwise `at` is only the earliest time at which the Workload
    # might start, and binds only its own queue.
    at: float
    firm: bool
    borrows: bool = False
    # In these flavors it needs particular nodes, so no quota in them counts as spare.
    placed_in: frozenset[str] = frozenset()
    # These Workloads, each with its queue, have no time limit and must end before it can start.
    awaits: tuple[tuple[ClusterQueueState, str], ...] = ()
    # If this is true, the start is not firm only because a plug-in might gate the Workload before then.
    may_be_gated: bool = False

    @property
    def promised_at(self) -> float | None:
        return self.at if self.firm else None

    @property
    def until(self) -> float:
        return self.at + self.workload.longest_run


@dataclass(slots=True, eq=False)
class TimeSlot:
    """The usage that a root cohort will have at one moment, if all work runs to its time limit."""

    at: float
    usage: UsageOverlay
    cause: ReservedStart | MaintenanceWindow

    def is_outlasted_by(self, ends_by: float | None) -> bool:
        return ends_by is None or ends_by > self.at

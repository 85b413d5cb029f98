"""What the engine answers. It has already assumed each decision; stating the Workload again undoes that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from kueue.scheduler.model.inputs import Requests, TopologyAssignment
from kueue.scheduler.model.reasons import Drained, Reason
from kueue.scheduler.model.values import quick_value


@quick_value
class PodSetAssignment:
    name: str
    count: int
    flavors: Mapping[str, str]  # By resource.
    usage: Mapping[str, int]  # By resource, for all the pods together.
    topology_assignment: TopologyAssignment | None = None
    delayed: bool = False  # Its site is chosen later.


@quick_value
class Admit:
    """Reserve quota. The Workload is now Reserved, and not yet admitted."""

    key: str
    cluster_queue: str
    pod_sets: tuple[PodSetAssignment, ...]
    idle_only: bool = False
    ends_by: float | None = None  # The reserved start that it would delay, if it started too late to end by then.


class PreemptionCause(StrEnum):
    """The reason of a victim's Preempted condition."""

    IN_CLUSTER_QUEUE = "InClusterQueue"
    RECLAMATION = "InCohortReclamation"
    RECLAIM_WHILE_BORROWING = "InCohortReclaimWhileBorrowing"
    FAIR_SHARING = "InCohortFairSharing"


@quick_value
class Victim:
    key: str
    cluster_queue: str
    cause: PreemptionCause


@quick_value
class Preempt:
    """Evict the victims, which are now marked evicted. Those that already were are left out."""

    preemptor: str
    cluster_queue: str  # The preemptor's.
    victims: tuple[Victim, ...]


@dataclass(frozen=True, slots=True)
class Evict:
    """A drain's deadline has passed. The Workload is now marked evicted, and is to wait again."""

    key: str
    cluster_queue: str
    drained: Drained


@dataclass(frozen=True, slots=True)
class Wait:
    """A head was tried and stays, for another kind of reason than last time."""

    key: str
    reason: Reason
    requests: tuple[tuple[str, Requests], ...]  # Each pod set's name and totals.


Decision = Admit | Preempt | Evict | Wait


@quick_value
class ScheduleResult:
    decisions: tuple[Decision, ...]
    more: bool  # The pass stopped at a bound: call again without waiting for a new fact.
    wake_at: float | None  # Call again at this time even if no fact changes.
    successful_cycles: int  # Cycles that admitted something.
    inadmissible_cycles: int
    preemption_skips: Mapping[str, int]  # By ClusterQueue tried: heads whose victims or room an earlier head took.


OnFault = Callable[[str, Exception], None]  # It is told the Workload or root cohort that the engine failed on, and how.


def raise_fault(_subject: str, fault: Exception) -> None:
    raise fault

"""What the engine is told.

Keys are "namespace/name". Amounts are integers in the resource's base unit (millicores, bytes).
Times are seconds since the epoch. The engine never changes a fact's mappings, and neither may the caller.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from operator import attrgetter
from typing import Any

from kueue.scheduler.model.reasons import HeldBack
from kueue.scheduler.model.values import quick_value
from kueue.selectors import Placement, Selector, Taint, Toleration

FlavorResource = tuple[str, str]  # (flavor, resource)
Usage = Mapping[FlavorResource, int]
Requests = tuple[tuple[str, int], ...]  # (resource, amount), sorted by resource.

ANYWHERE = Placement()
PODS = "pods"  # The resource that counts Pods. No Pod requests it, so the engine adds it where a queue covers it.
HOSTNAME = "kubernetes.io/hostname"
MOST_COHORT_LEVELS = 100  # The queues of a deeper tree are inactive.


class FairSharingStrategy(StrEnum):
    """When fair sharing lets one queue take from another."""

    FINAL_SHARE = "LessThanOrEqualToFinalShare"
    INITIAL_SHARE = "LessThanInitialShare"


class PreemptionPolicy(StrEnum):
    """Whom a waiting Workload may preempt."""

    NEVER = "Never"
    LOWER_PRIORITY = "LowerPriority"
    LOWER_OR_NEWER_EQUAL_PRIORITY = "LowerOrNewerEqualPriority"
    ANY = "Any"


@dataclass(frozen=True, slots=True)
class AdmissionFairSharingOptions:
    half_life: float
    sampling_interval: float
    # A resource that is not named weighs 1. With no weights at all, usage is the dominant share of the quota.
    resource_weights: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class SchedulerOptions:
    fair_sharing: tuple[FairSharingStrategy, ...] = ()  # Empty means classic preemption.
    admission_fair_sharing: AdmissionFairSharingOptions | None = None
    block_admission: bool = False
    ignore_undeclared: bool = False
    hold_timeout: float = 86_400.0  # How long freed quota is kept for a preemptor whose victims do not stop.
    rescan_delay: float = 120.0  # How long a Workload stays parked on the word of a scan that skipped flavors.
    partial_admission: bool = True
    flavor_fungibility: bool = True
    preserve_scan_progress: bool = True
    priority_sorting_within_cohort: bool = True
    preempt_within_nominal: bool = True
    prioritize_non_borrowing: bool = True
    equivalence_hashing: bool = True
    pack_unconstrained: bool = True  # Pods that ask for no level fill the fullest nodes first.
    share_hosts: bool = True  # Flavors that have a host in common see each other's Pods on it.
    recompute_lost_topology: bool = True  # A head that loses its nodes to an earlier one looks again in the same cycle.


@dataclass(frozen=True, slots=True)
class Protection:
    """For how many seconds from its reservation a Workload cannot be preempted."""

    from_reclaim: float = 0.0  # By other queues, for any cause.
    from_priority: float = 0.0  # By its own queue.


UNPROTECTED = Protection()


@dataclass(frozen=True, slots=True)
class Drain:
    """Only work that ends by the deadline may use the quota."""

    by: float
    evicts: bool = True  # What still runs then.


class Period(StrEnum):
    """In UTC. A week begins on Monday."""

    DAY = "day"
    WEEK = "week"
    MONTH = "month"


@dataclass(frozen=True, slots=True)
class Budget:
    limits: Mapping[str, float]  # By resource, over all flavors: an amount times seconds.
    period: Period = Period.MONTH
    idle_only: bool = False  # Once it is spent, new work runs on idle quota. Otherwise it is held.


@dataclass(frozen=True, slots=True)
class Spending:
    """What a queue had used by `at`, in the period that holds `at`, with the runs that were still on."""

    amounts: Mapping[str, float]  # As a budget's limits.
    at: float


@dataclass(frozen=True, slots=True)
class Flavor:
    name: str
    node_labels: Mapping[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    levels: tuple[str, ...] = ()  # Its topology's node labels, from the top down.
    drain: Drain | None = None


@dataclass(frozen=True, slots=True)
class Quota:
    nominal: int
    borrowing_limit: int | None = None
    lending_limit: int | None = None


@dataclass(frozen=True, slots=True)
class ResourceGroup:
    resources: tuple[str, ...]
    flavors: tuple[str, ...]  # In the order in which they are tried.
    quotas: Mapping[FlavorResource, Quota]  # One for each flavor and resource.


@dataclass(frozen=True, slots=True)
class Preemption:
    within_queue: PreemptionPolicy = PreemptionPolicy.NEVER
    reclaim: PreemptionPolicy = PreemptionPolicy.NEVER
    while_borrowing: bool = False  # borrowWithinCohort.policy is LowerPriority.
    max_priority_threshold: int | None = None

    @property
    def depends_on_age(self) -> bool:
        return PreemptionPolicy.LOWER_OR_NEWER_EQUAL_PRIORITY in (self.within_queue, self.reclaim)


@dataclass(frozen=True, slots=True)
class Fungibility:
    next_when_borrowing: bool = False  # whenCanBorrow is TryNextFlavor.
    next_when_preempting: bool = True  # whenCanPreempt is TryNextFlavor.
    prefer_preemption: bool = False  # preference is PreemptionOverBorrowing.


@dataclass(frozen=True, slots=True)
class ClusterQueue:
    name: str
    cohort: str | None = None
    resource_groups: tuple[ResourceGroup, ...] = ()
    namespace_selector: Selector | None = None  # None matches no namespace.
    strict_fifo: bool = False
    preemption: Preemption = Preemption()
    fungibility: Fungibility = Fungibility()
    weight: float = 1.0
    usage_based: bool = False
    active: bool = True  # False when stopped, terminating, or short of a flavor or check. It still lends.
    placed_later: frozenset[str] = frozenset()  # Flavors in which quota is reserved before nodes are chosen.
    protection: Protection = UNPROTECTED
    drain: Drain | None = None
    budget: Budget | None = None
    # These are the parsed values of its other `kueue-py.io` annotations, by name without that prefix, for the plug-ins.
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Cohort:
    name: str
    parent: str | None = None
    resource_groups: tuple[ResourceGroup, ...] = ()
    weight: float = 1.0
    drain: Drain | None = None


@dataclass(frozen=True, slots=True)
class ConsumedResources:
    """A LocalQueue's decayed past usage, as of `at`."""

    resources: Mapping[str, float]  # In whole units (cores, devices), since a fraction of a GPU counts.
    at: float


@dataclass(frozen=True, slots=True)
class LocalQueue:
    key: str
    cluster_queue: str
    stopped: bool = False
    weight: float = 1.0
    consumed: ConsumedResources | None = None  # From its status. Taken only if later than the engine's own last sample.
    budget: Budget | None = None


class _Numerous:
    """Pickles as a call of its constructor, which is several times quicker than what a class with slots does."""

    __slots__: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), attrgetter(*self.__slots__)(self)


@dataclass(frozen=True, slots=True)
class Node(_Numerous):
    """One that is ready and schedulable."""

    name: str
    labels: Mapping[str, str]
    allocatable: Requests
    taints: tuple[Taint, ...] = ()


@dataclass(frozen=True, slots=True)
class TopologyRequest:
    level: str | None = None  # None is unconstrained.
    required: bool = False
    slices: tuple[tuple[str, int], ...] = ()  # (level, size), from coarse to fine.


@dataclass(frozen=True, slots=True)
class TopologyAssignment(_Numerous):
    """Where one pod set's Pods go."""

    pod_set: str
    flavors: tuple[str, ...]
    levels: tuple[str, ...]  # Only the host name, if that is the topology's last.
    footprint: Requests  # Of one Pod.
    domains: tuple[tuple[tuple[str, ...], int], ...]  # (a value for each level, Pods), in the order of the ranks.


@dataclass(frozen=True, slots=True)
class PodSet(_Numerous):
    name: str
    count: int  # Less the reclaimable pods.
    requests: Requests  # Of one pod. The engine adds `pods` where the queue covers it.
    min_count: int | None = None
    placement: Placement = ANYWHERE
    group: str | None = None  # Pod sets of one group get the same flavors.
    topology: TopologyRequest | None = None
    footprint: Requests | None = None  # What one Pod takes of a node, where quota counts something else.

    @property
    def on_node(self) -> Requests:
        return self.requests if self.footprint is None else self.footprint

    flavors: tuple[str, ...] = ()  # If any, it can get no others.


@quick_value
class WaitingWorkload(_Numerous):
    key: str
    uid: str
    local_queue: str
    priority: int
    queued_at: float
    pod_sets: tuple[PodSet, ...]
    blocked: HeldBack | None = None  # It counts as pending, but is inadmissible for this reason.
    time_limit: float | None = None  # The seconds that are left of its maximum execution time.
    protection: Protection = UNPROTECTED  # Its priority class's.

    @property
    def longest_run(self) -> float:
        """This is its time limit, or infinity if it has none."""
        return math.inf if self.time_limit is None else self.time_limit

    def asks_the_same(self, other: "WaitingWorkload") -> bool:
        """Whether what was said of one's wait can still be said of the other's."""
        return (self.local_queue, self.pod_sets, self.blocked) == (other.local_queue, other.pod_sets, other.blocked)


@quick_value
class ReservedWorkload(_Numerous):
    key: str
    uid: str
    local_queue: str
    cluster_queue: str
    priority: int
    queued_at: float
    reserved_at: float
    usage: Usage
    admitted: bool = False
    evicted: bool = False
    preemptor_uid: str | None = None
    pods_ready: bool = False
    topology_assignments: tuple[TopologyAssignment, ...] = ()
    ends_by: float | None = None  # When its time limit runs out. Counted from `reserved_at` until it is admitted.
    protection: Protection = UNPROTECTED  # Its priority class's. Its queue's applies where that is longer.
    idle_only: bool = False  # It started past a budget.


Workload = WaitingWorkload | ReservedWorkload

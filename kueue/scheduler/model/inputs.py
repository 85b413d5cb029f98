"""This module defines the engine's inputs: plain values that stand for the cluster's objects and the configuration.

Keys are "namespace/name". Amounts are integers in the resource's base unit, such as millicores or bytes. Times are
seconds since the epoch. The engine never changes an input's mappings, and neither may the caller.
"""

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from operator import attrgetter
from typing import Any

from kueue.feature_gates import gate_field
from kueue.scheduler.model.reasons import HeldBack
from kueue.scheduler.model.values import quick_value
from kueue.selectors import Placement, Selector, Taint, Toleration

FlavorResource = tuple[str, str]  # This is a flavor's name and a resource's.
Usage = Mapping[FlavorResource, int]
Requests = tuple[tuple[str, int], ...]  # These are resources with their amounts, sorted by resource.

ANYWHERE = Placement()
PODS = "pods"  # The resource that counts Pods. No Pod requests it, so the engine adds it where a queue covers it.
HOSTNAME = "kubernetes.io/hostname"
ONE_PER_NODE = "one-per-node:"  # This begins the name of anything that only one Pod on a node can have, such as a port.
MOST_COHORT_LEVELS = 100  # The queues of a deeper hierarchy are inactive.


class FairSharingStrategy(StrEnum):
    """A rule for when fair sharing lets one queue take from another."""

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
    from_reservation: bool = True  # Quota counts as used while its Workload waits for admission checks.


@dataclass(frozen=True, slots=True)
class SchedulerOptions:
    """The manager's configuration and feature gates, as far as they bear on scheduling."""

    fair_sharing: tuple[FairSharingStrategy, ...] = ()  # With no strategies, preemption is classic.
    admission_fair_sharing: AdmissionFairSharingOptions | None = None
    block_admission: bool = False
    ignore_undeclared: bool = False
    hold_timeout: float = 86_400.0  # Freed quota is kept no longer than this for a preemptor whose victims do not stop.
    rescan_delay: float = 120.0  # A Workload whose flavor scan began halfway stays inadmissible no longer than this.
    partial_admission: bool = gate_field("PartialAdmission")
    flavor_fungibility: bool = gate_field("FlavorFungibility")
    preserve_scan_progress: bool = gate_field("FlavorFungibilityPreserveScanProgress")
    priority_sorting_within_cohort: bool = gate_field("PrioritySortingWithinCohort")
    preempt_within_nominal: bool = gate_field("FairSharingPreemptWithinNominal")
    prioritize_non_borrowing: bool = gate_field("FairSharingPrioritizeNonBorrowing")
    equivalence_hashing: bool = gate_field("SchedulingEquivalenceHashing")
    # Pods that ask for no level fill the fullest nodes first.
    pack_unconstrained: bool = gate_field("TASProfileMixed")
    # Pods that prefer a level are spread evenly below it.
    balanced_placement: bool = gate_field("TASBalancedPlacement")
    # Pods must fit on single nodes even if the topology does not end with the host.
    node_feasibility: bool = gate_field("TASNodeFeasibilityForAllLevels")
    # Flavors that have a host in common see each other's Pods on it.
    share_hosts: bool = gate_field("TASHandleOverlappingFlavors")
    # A head that loses its nodes to an earlier one looks again in the same cycle.
    recompute_lost_topology: bool = gate_field("TASRecomputeAssignmentWithinSchedulingCycle")
    # So does a head that loses some of its victims.
    recompute_lost_victims: bool = gate_field("RecomputeAssignmentUponPreemptionTargetsOverlap")


@dataclass(frozen=True, slots=True)
class Protection:
    """For how many seconds after it got its quota a Workload cannot be preempted."""

    from_reclaim: float = 0.0  # This applies to other queues' Workloads, whatever the cause.
    from_priority: float = 0.0  # This applies to its own queue's Workloads.


UNPROTECTED = Protection()
DEFAULT_LEAD_TIME = 3600.0  # Work that would be evicted sooner than this after its start is not worth starting.


@dataclass(frozen=True, slots=True)
class Drain:
    """A deadline, from which on the quota may not be used."""

    by: float
    evicts: bool = True  # If true, what still runs at the deadline is evicted.
    lead_time: float = DEFAULT_LEAD_TIME  # If it evicts, work of any length may start until this long before it.


class Period(StrEnum):
    """A budget's period, in UTC. A week begins on Monday."""

    DAY = "day"
    WEEK = "week"
    MONTH = "month"


@dataclass(frozen=True, slots=True)
class Budget:
    limits: Mapping[str, float]  # Each is an amount times seconds. `budget_keys.py` describes the keys.
    period: Period = Period.MONTH
    idle_only: bool = False  # If true, work beyond the budget may run on idle quota. Otherwise it is held.


@dataclass(frozen=True, slots=True)
class Spending:
    """What a queue had used by `at`, in the period that holds `at`, including the runs that had not ended."""

    amounts: Mapping[str, float]  # These are in the units of a budget's limits.
    at: float


@dataclass(frozen=True, slots=True)
class Flavor:
    name: str
    node_labels: Mapping[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    levels: tuple[str, ...] = ()  # These are its topology's node labels, from the top down.
    drain: Drain | None = None
    follows_capacity: bool = False
    fits_nodes: bool = False  # If true, it has no Topology, its only level is the host, and it places every pod set.

    @property
    def has_topology(self) -> bool:
        return bool(self.levels) and not self.fits_nodes


@dataclass(frozen=True, slots=True)
class NodeLoss:
    """What some nodes had that have just gone out of use, and until when they are expected back."""

    until: float
    allocatable: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class Capacity:
    """What the nodes of one flavor have."""

    # This is the sum over the usable nodes. A resource that only the other nodes list is here as 0.
    allocatable: Mapping[str, int]
    losses: tuple[NodeLoss, ...] = ()


@dataclass(frozen=True, slots=True)
class Quota:
    nominal: int
    borrowing_limit: int | None = None
    lending_limit: int | None = None


@dataclass(frozen=True, slots=True)
class ResourceGroup:
    resources: tuple[str, ...]
    flavors: tuple[str, ...]  # These are in the order in which they are tried.
    quotas: Mapping[FlavorResource, Quota]  # There is one for each flavor and resource.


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
    namespace_selector: Selector | None = None  # None matches no namespace at all.
    strict_fifo: bool = False
    preemption: Preemption = Preemption()
    fungibility: Fungibility = Fungibility()
    weight: float = 1.0
    usage_based: bool = False
    # This is false when it is stopped, terminating, or lacks a flavor or check. It still lends then.
    active: bool = True
    placed_later: frozenset[str] = frozenset()  # In these flavors, quota is reserved before nodes are chosen.
    protection: Protection = UNPROTECTED
    drain: Drain | None = None
    budget: Budget | None = None
    # These are the parsed values of its other `kueue-py.io` annotations, by name without that prefix, for the plug-ins.
    settings: Mapping[str, Any] = field(default_factory=dict)

    def missing_flavors(self, existing: Container[str]) -> dict[str, Flavor]:
        """Return a plain stand-in for each flavor that the queue names and that may yet be created."""
        return {name: Flavor(name) for group in self.resource_groups for name in group.flavors if name not in existing}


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

    resources: Mapping[str, float]  # These are in whole units, such as cores, since a fraction of a GPU counts.
    at: float


@dataclass(frozen=True, slots=True)
class LocalQueue:
    key: str
    cluster_queue: str
    stopped: bool = False
    weight: float = 1.0
    # This comes from its status, and is taken only if it is later than the engine's own last sample.
    consumed: ConsumedResources | None = None
    budget: Budget | None = None
    # These are the parsed values of its other `kueue-py.io` annotations, as for a ClusterQueue.
    settings: Mapping[str, Any] = field(default_factory=dict)


class _QuickToPickle:
    """A base for inputs of which there are many. It pickles several times quicker than a class with slots does."""

    __slots__: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), attrgetter(*self.__slots__)(self)


@dataclass(frozen=True, slots=True)
class Node(_QuickToPickle):
    """A node that is ready and schedulable."""

    name: str
    labels: Mapping[str, str]
    allocatable: Requests
    taints: tuple[Taint, ...] = ()


@dataclass(frozen=True, slots=True)
class TopologyRequest:
    level: str | None = None  # None means that the Pods may be anywhere.
    required: bool = False
    slices: tuple[tuple[str, int], ...] = ()  # Each layer of slices has a level and a size, the coarsest first.


@dataclass(frozen=True, slots=True)
class TopologyAssignment(_QuickToPickle):
    """Where one pod set's Pods go."""

    pod_set: str
    flavors: tuple[str, ...]
    levels: tuple[str, ...]  # If the topology ends with the host name, that is the only level here.
    footprint: Requests  # This is what one Pod takes of its node.
    # Each domain has a value for each level and a number of Pods. They are in the order of the Pods' ranks.
    domains: tuple[tuple[tuple[str, ...], int], ...]
    placement: Placement = ANYWHERE  # This says which of a domain's nodes the Pods may be on.


@dataclass(frozen=True, slots=True)
class PodSet(_QuickToPickle):
    name: str
    count: int  # This leaves out the reclaimable Pods.
    requests: Requests  # These are one Pod's requests, as quota counts them.
    min_count: int | None = None
    placement: Placement = ANYWHERE
    group: str | None = None  # Pod sets of one group get the same flavors.
    topology: TopologyRequest | None = None
    footprint: Requests | None = None  # This is what one Pod takes of a node, if quota counts something else.

    flavors: tuple[str, ...] = ()  # If any flavors are named, it can get no others.
    exclusive: tuple[str, ...] = ()  # Two Pods that both have one of these `ONE_PER_NODE` names cannot share a node.

    @property
    def on_node(self) -> Requests:
        return self.requests if self.footprint is None else self.footprint

    @property
    def on_host(self) -> Requests:
        """This is what one Pod takes of a node that is chosen for it, where its `exclusive` names can be kept apart."""
        return (*self.on_node, *((name, 1) for name in self.exclusive))


class PreemptionGate(StrEnum):
    """Whether a waiting Workload may evict others."""

    OPEN = "Open"  # It has no preemption gate that is closed.
    CLOSED = "Closed"
    REPORTED = "Reported"  # A gate is closed, and its status already says that it needs to preempt.


@quick_value
class Array(_QuickToPickle):
    """An array of jobs that may not all hold quota at once."""

    key: str
    max_running: int


@quick_value
class WaitingWorkload(_QuickToPickle):
    """A Workload that asks for quota."""

    key: str
    uid: str
    local_queue: str
    priority: int
    # This orders it within its priority. It is the time of its creation, or of an eviction that costs it its place.
    queued_at: float
    pod_sets: tuple[PodSet, ...]
    blocked: HeldBack | None = None  # If this is set, it counts as pending but is never tried.
    time_limit: float | None = None  # These are the seconds for which its next run may last.
    protection: Protection = UNPROTECTED  # This comes from its priority class.
    submitter: str = ""  # This is the user who queued it, as the webhooks recorded. It is empty if they recorded none.
    time_used: float = 0.0  # Its earlier runs have taken this much off `time_limit`.
    eviction_notice: float = 0.0  # These seconds come from its priority class.
    preemption_gate: PreemptionGate = PreemptionGate.OPEN
    array: Array | None = None

    @property
    def longest_run(self) -> float:
        """This is its time limit, or infinity if it has none."""
        return math.inf if self.time_limit is None else self.time_limit

    def asks_the_same(self, other: "WaitingWorkload") -> bool:
        """Return True if a reason that was reported for one of the two still applies to the other."""
        if self.preemption_gate is not other.preemption_gate or self.array != other.array:
            return False
        return (self.local_queue, self.pod_sets, self.blocked) == (other.local_queue, other.pod_sets, other.blocked)


@quick_value
class ReservedWorkload(_QuickToPickle):
    """A Workload that holds quota. An evicted one holds it until its Pods have stopped."""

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
    # This is when its time limit runs out. Until it is admitted, that is counted from `reserved_at`.
    ends_by: float | None = None
    # This comes from its priority class. Its queue's protection applies where that is longer.
    protection: Protection = UNPROTECTED
    idle_only: bool = False  # It started on idle quota, and is preempted first.
    submitter: str = ""
    eviction_notice: float = 0.0  # This comes from its priority class. Its queue's applies where that is longer.
    # This is set while it is evicted but runs on, until its notice runs out at this time. `ends_by` is then no later.
    evict_at: float | None = None
    array: Array | None = None


Workload = WaitingWorkload | ReservedWorkload

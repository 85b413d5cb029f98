"""This package holds the types that both API versions share.

Users import them from `kueue.api.v1beta2` or `kueue.api.v1beta1`. The docstrings of these types and of their fields
become the descriptions in the CRDs, so they are written for a reader of `kubectl explain`.

A class named `...Base` holds what the versions have in common, and each version completes it.
"""

from kueue.api.parts.checks import (
    AdmissionCheckParametersReference,
    AdmissionCheckStatus,
    ClusterProfileReference,
    MultiKueueClusterStatus,
    ProvisioningRequestConfigSpec,
    ProvisioningRequestNodeSelector,
    ProvisioningRequestPodSetUpdates,
    ProvisioningRequestRetryStrategy,
)
from kueue.api.parts.kubernetes import Condition, LabelSelector, LabelSelectorRequirement, ObjectMeta, Taint, Toleration
from kueue.api.parts.queues import (
    AdmissionChecksStrategy,
    AdmissionCheckStrategyRule,
    AdmissionScope,
    BorrowWithinCohort,
    ClusterQueuePreemption,
    CohortSpec,
    LocalQueueSpec,
)
from kueue.api.parts.quota import (
    AdmissionFairSharingStatus,
    FairSharing,
    FairSharingStatus,
    FlavorQuotas,
    FlavorUsage,
    LocalQueueFairSharingStatus,
    LocalQueueFlavorUsage,
    LocalQueueResourceUsage,
    ResourceFlavorSpec,
    ResourceGroup,
    ResourceQuota,
    ResourceUsage,
    TopologyLevel,
    TopologySpec,
)
from kueue.api.parts.workloads import (
    AdmissionCheckState,
    PodSetRequest,
    PodSetUpdate,
    ReclaimablePod,
    RequeueState,
    SchedulingStats,
    UnhealthyNode,
    WorkloadSchedulingStatsEviction,
)

__all__ = [
    "AdmissionCheckParametersReference",
    "AdmissionCheckState",
    "AdmissionCheckStatus",
    "AdmissionCheckStrategyRule",
    "AdmissionChecksStrategy",
    "AdmissionFairSharingStatus",
    "AdmissionScope",
    "BorrowWithinCohort",
    "ClusterProfileReference",
    "ClusterQueuePreemption",
    "CohortSpec",
    "Condition",
    "FairSharing",
    "FairSharingStatus",
    "FlavorQuotas",
    "FlavorUsage",
    "LabelSelector",
    "LabelSelectorRequirement",
    "LocalQueueFairSharingStatus",
    "LocalQueueFlavorUsage",
    "LocalQueueResourceUsage",
    "LocalQueueSpec",
    "MultiKueueClusterStatus",
    "ObjectMeta",
    "PodSetRequest",
    "PodSetUpdate",
    "ProvisioningRequestConfigSpec",
    "ProvisioningRequestNodeSelector",
    "ProvisioningRequestPodSetUpdates",
    "ProvisioningRequestRetryStrategy",
    "ReclaimablePod",
    "RequeueState",
    "ResourceFlavorSpec",
    "ResourceGroup",
    "ResourceQuota",
    "ResourceUsage",
    "SchedulingStats",
    "Taint",
    "Toleration",
    "TopologyLevel",
    "TopologySpec",
    "UnhealthyNode",
    "WorkloadSchedulingStatsEviction",
]

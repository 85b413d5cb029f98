"""This module lists the feature gates of Kueue v0.19.2, with their defaults, locks and dependencies."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kueue.api.config.problems import Problem, path_of, quoted
from kueue.spelling import nearest

FLAG = "--feature-gates"


class FeatureGate(NamedTuple):
    default: bool
    locked: bool = False
    needs: tuple[str, ...] = ()


_ON, _OFF = FeatureGate(True), FeatureGate(False)
_ALWAYS_ON, _ALWAYS_OFF = FeatureGate(True, locked=True), FeatureGate(False, locked=True)
_TOPOLOGY, _REPLACEMENT, _DEVICES = "TopologyAwareScheduling", "TASFailedNodeReplacement", "KueueDRAIntegration"

GATES = {
    "AdmissionFairSharing": _ON,
    "AdmissionGatedBy": _ON,
    "AssignQueueLabelsForPods": _ON,
    "CleanupProvisioningRequestsOnEviction": _ON,
    "ConcurrentAdmission": _OFF,
    "CustomMetricLabels": _OFF,
    "DeferRayServiceFinalizationForRedisCleanup": _ON,
    "DisableWaitForPodsReady": _OFF,
    "ElasticJobsViaWorkloadSlices": _ON,
    "ElasticJobsViaWorkloadSlicesWithTAS": FeatureGate(False, needs=("ElasticJobsViaWorkloadSlices", _TOPOLOGY)),
    "FailureRecoveryPolicy": _OFF,
    "FairSharingPreemptWithinNominal": _ON,
    "FairSharingPrioritizeNonBorrowing": _ON,
    "FastQuotaReleaseInPodIntegration": _OFF,
    "FinishOrphanedWorkloads": _ON,
    "FlavorFungibility": _ON,
    "FlavorFungibilityPreserveScanProgress": _ON,
    "HierarchicalCohorts": _ALWAYS_ON,
    "KueueDRAIntegration": _ON,
    "KueueDRAIntegrationConsumableCapacity": FeatureGate(False, needs=(_DEVICES,)),
    "KueueDRAIntegrationExtendedResource": FeatureGate(True, needs=(_DEVICES,)),
    "KueueDRAIntegrationPartitionableDevices": FeatureGate(True, needs=(_DEVICES,)),
    "KueueDRARejectWorkloadsWhenDRADisabled": _ON,
    "LWSImmutableGroupSize": _ON,
    "LocalQueueMetrics": _ON,
    "ManagedJobsNamespaceSelectorAlwaysRespected": _ALWAYS_ON,
    "MetricForWorkloadCreationLatency": _ON,
    "MetricsForCohorts": _ON,
    "MultiKueue": _ON,
    "MultiKueueAdaptersForCustomJobs": _ON,
    "MultiKueueAllowInsecureKubeconfigs": _ALWAYS_OFF,
    "MultiKueueClusterProfile": _OFF,
    "MultiKueueIncrementalDispatcherConfig": _ON,
    "MultiKueueIncrementalDispatcherRespectConfigOrder": _ON,
    "MultiKueueKubeConfigPathValidation": _OFF,
    "MultiKueueManagerQuotaAutomation": _OFF,
    "MultiKueueOrchestratedPreemption": _OFF,
    "MultiKueueRedoAdmissionOnEvictionInWorker": _ALWAYS_ON,
    "MultiKueueRemoteSpecSync": _ON,
    "MultiKueueWaitForWorkloadAdmitted": _ALWAYS_ON,
    "ObjectRetentionPolicies": _ALWAYS_ON,
    "PartialAdmission": _ON,
    "PodIntegrationValidateGroupOwner": _ON,
    "PrioritizePreemptorWorkloads": _OFF,
    "PriorityBoost": _OFF,
    "PrioritySortingWithinCohort": _ON,
    "PropagateBatchJobLabelsToWorkload": _ALWAYS_ON,
    "QuotaCheckStrategy": _ON,
    "ReclaimablePods": _ON,
    "RecomputeAssignmentUponPreemptionTargetsOverlap": _OFF,
    "RejectUpdatesToCQWithInvalidOnFlavors": _OFF,
    "RemoveFinalizersWithStrictPatch": _ON,
    "SchedulerLibraryIntegration": _OFF,
    "SchedulerLongRequeueInterval": _OFF,
    "SchedulerTimestampPreemptionBuffer": _OFF,
    "SchedulingEquivalenceHashing": _ON,
    "ShortWorkloadNames": _OFF,
    "SkipAncestorCheckForDeletedWorkloads": _ON,
    "SkipFinalizersForPodsSuspendedByParent": _ALWAYS_ON,
    "SkipReassignmentForPodOwnedWorkloads": _ON,
    "SparkApplicationIntegration": _ON,  # Off in Kueue. The shipped configuration names the kind.
    "TASAssignmentsEncodingByHostnamePrefix": _ON,
    "TASBalancedPlacement": FeatureGate(False, needs=(_TOPOLOGY,)),
    "TASCacheNodeMatchResults": _ON,
    "TASCacheTopologyTree": _OFF,
    "TASCachingRemainingResources": _ON,
    "TASFailedNodeReplacement": FeatureGate(True, needs=(_TOPOLOGY,)),
    "TASFailedNodeReplacementFailFast": FeatureGate(True, needs=(_TOPOLOGY, _REPLACEMENT)),
    "TASHandleOverlappingFlavors": FeatureGate(True, needs=(_TOPOLOGY,)),
    "TASMultiLayerTopology": FeatureGate(True, needs=(_TOPOLOGY,)),
    "TASProfileMixed": FeatureGate(True, needs=(_TOPOLOGY,)),
    "TASRecomputeAssignmentWithinSchedulingCycle": FeatureGate(True, needs=(_TOPOLOGY,)),
    "TASReplaceNodeDueToNotReadyOverFixedTime": FeatureGate(False, needs=(_TOPOLOGY, _REPLACEMENT)),
    "TASReplaceNodeOnNodeTaints": FeatureGate(True, needs=(_TOPOLOGY,)),
    "TASReplaceNodeOnPodTermination": FeatureGate(True, needs=(_TOPOLOGY, _REPLACEMENT)),
    "TASRespectNodeAffinityPreferred": FeatureGate(False, needs=(_TOPOLOGY,)),
    "TASValidateWorkloadSliceSize": _ON,
    "TLSOptions": _ON,
    "TopologyAwareScheduling": _ON,
    "UnadmittedWorkloadsExplicitStatus": FeatureGate(False, needs=("UnadmittedWorkloadsObservability",)),
    "UnadmittedWorkloadsObservability": _OFF,
    "ValidateRayAndSparkJobUpdates": _ON,
    "VectorizedResourceRequests": _ON,
    "VisibilityOnDemand": _ON,
    "WorkloadIdentifierAnnotations": _ON,
    "WorkloadPriorityClassDefaulting": _OFF,
    "WorkloadRequestUseMergePatch": _OFF,
    "WorkloadValidateResourcesAreNonNegative": _ON,
    "WorkloadValidationForPodSetMetadata": _ON,
}

_BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


class FeatureGates(NamedTuple):
    chosen: Mapping[str, bool]

    def enabled(self, name: str) -> bool:
        """Return whether the gate is on. An unknown name raises KeyError."""
        return self.chosen.get(name, GATES[name].default)

    def problems(self) -> Iterator[Problem]:
        for name, value in self.chosen.items():
            if name not in GATES:
                match = nearest(name, GATES)
                hint = f"did you mean {match!r}?" if match else "docs/compatibility.md lists them"
                yield Problem(path_of("featureGates", name), f"unknown gate; {hint}")
            elif GATES[name].locked and value != GATES[name].default:
                yield Problem(path_of("featureGates", name), f"is locked to {quoted(not value)}")
        for name, gate in GATES.items():
            if self.enabled(name) and (off := [need for need in gate.needs if not self.enabled(need)]):
                yield Problem(path_of("featureGates", name), f"needs {' and '.join(off)}; turn them on or this off")


def parse_flag(flag: str) -> tuple[dict[str, bool], list[Problem]]:
    """Read `A=true,B=false`. As in Kubernetes, a gate's last mention counts."""
    chosen, problems = {}, []
    for assignment in filter(str.strip, flag.split(",")):
        name, _, text = map(str.strip, assignment.partition("="))
        if text.lower() in _BOOLEANS:
            chosen[name] = _BOOLEANS[text.lower()]
        else:
            problems.append(Problem(FLAG, f"{quoted(assignment)} is not of the form Name=true or Name=false"))
    return chosen, problems

"""Queues, cohorts, flavors and the configuration, as the scheduler's facts."""

from typing import TYPE_CHECKING

from kueue import quantity
from kueue.api import policies
from kueue.cluster.unreadable import amount_if_readable
from kueue.lifecycle.rules import stop_policy
from kueue.objects import Json, dig, key_of
from kueue.objects.times import parse_time
from kueue.scheduler import facts
from kueue.selectors import Selector, Taint, Toleration

if TYPE_CHECKING:
    from kueue.api.config import Configuration


def engine_options(config: "Configuration") -> facts.Options:
    enabled, by_usage = config.gates.enabled, config.admission_fair_sharing
    strategies = config.fair_sharing.preemption_strategies if config.fair_sharing else ()
    return facts.Options(
        fair_sharing=tuple(map(facts.Strategy, strategies)),
        admission_fair_sharing=None
        if by_usage is None
        else facts.AdmissionFairSharing(
            by_usage.usage_half_life_time, by_usage.usage_sampling_interval, by_usage.resource_weights
        ),
        block_admission=config.wait_for_pods_ready is not None and config.wait_for_pods_ready.block_admission,
        ignore_undeclared=config.resources.quota_check_strategy == "IgnoreUndeclared",
        pack_unconstrained=enabled("TASProfileMixed"),
        share_hosts=enabled("TASHandleOverlappingFlavors"),
        replace_lost_sites=enabled("TASRecomputeAssignmentWithinSchedulingCycle"),
        partial_admission=enabled("PartialAdmission"),
        flavor_fungibility=enabled("FlavorFungibility"),
        preserve_scan_progress=enabled("FlavorFungibilityPreserveScanProgress"),
        park_twins=enabled("SchedulingEquivalenceHashing"),
        priority_sorting_within_cohort=enabled("PrioritySortingWithinCohort"),
        preempt_within_nominal=enabled("FairSharingPreemptWithinNominal"),
        prioritize_non_borrowing=enabled("FairSharingPrioritizeNonBorrowing"),
    )


def flavor_fact(obj: Json, levels: tuple[str, ...] = ()) -> facts.Flavor:
    spec = obj.get("spec") or {}
    return facts.Flavor(
        name=key_of(obj),
        node_labels=spec.get("nodeLabels") or {},
        taints=tuple(map(Taint.parse, spec.get("nodeTaints") or ())),
        tolerations=tuple(map(Toleration.parse, spec.get("tolerations") or ())),
        levels=levels,
        drain=drain_fact(policies.read(obj, "ResourceFlavor")),
    )


def cluster_queue_fact(obj: Json, *, active: bool = True) -> facts.ClusterQueue:
    spec = obj.get("spec") or {}
    selector, asked = spec.get("namespaceSelector"), policies.read(obj, "ClusterQueue")
    return facts.ClusterQueue(
        name=key_of(obj),
        cohort=spec.get("cohortName") or None,
        resource_groups=_resource_groups(spec),
        namespace_selector=None if selector is None else Selector.parse(selector),
        strict_fifo=spec.get("queueingStrategy") == "StrictFIFO",
        preemption=_preemption(spec.get("preemption") or {}),
        fungibility=_fungibility(spec.get("flavorFungibility") or {}),
        weight=_weight(spec),
        usage_based=dig(spec, "admissionScope", "admissionMode") == "UsageBasedAdmissionFairSharing",
        active=active,
        backfill=asked.backfill,
        protection=protection_fact(asked),
        drain=drain_fact(asked),
        budget=budget_fact(asked),
    )


def cohort_fact(obj: Json) -> facts.Cohort:
    spec = obj.get("spec") or {}
    drain = drain_fact(policies.read(obj, "Cohort"))
    return facts.Cohort(key_of(obj), spec.get("parentName") or None, _resource_groups(spec), _weight(spec), drain)


def local_queue_fact(obj: Json) -> facts.LocalQueue:
    spec = obj.get("spec") or {}
    consumed = None
    if (past := dig(obj, "status", "fairSharing", "admissionFairSharingStatus")) and past.get("lastUpdate"):
        values = {name: float(quantity.parse(value)) for name, value in (past.get("consumedResources") or {}).items()}
        consumed = facts.Consumed(values, parse_time(past["lastUpdate"]))
    stopped, budget = stop_policy(obj) != "None", budget_fact(policies.read(obj, "LocalQueue"))
    return facts.LocalQueue(key_of(obj), spec.get("clusterQueue") or "", stopped, _weight(spec), consumed, budget)


def protection_fact(asked: policies.Policies) -> facts.Protection:
    seconds = asked.protect_from_reclaim, asked.protect_from_priority
    return facts.Protection(*seconds) if any(seconds) else facts.UNPROTECTED


def drain_fact(asked: policies.Policies) -> facts.Drain | None:
    return None if asked.drain_by is None else facts.Drain(asked.drain_by, asked.drain_evicts)


def budget_fact(asked: policies.Policies) -> facts.Budget | None:
    if not asked.budget:
        return None
    return facts.Budget(asked.budget, facts.Period(asked.budget_period), asked.when_budget_spent == "idle-only")


def _resource_groups(spec: Json) -> tuple[facts.ResourceGroup, ...]:
    return tuple(map(_resource_group, spec.get("resourceGroups") or ()))


def _resource_group(group: Json) -> facts.ResourceGroup:
    resources, flavors = tuple(group.get("coveredResources") or ()), group.get("flavors") or ()
    quotas = {}
    for flavor in flavors:
        listed = {entry["name"]: entry for entry in flavor.get("resources") or ()}
        for resource in resources:
            quotas[flavor["name"], resource] = _quota(resource, listed.get(resource, {}))
    return facts.ResourceGroup(resources, tuple(flavor["name"] for flavor in flavors), quotas)


def _quota(resource: str, entry: Json) -> facts.Quota:
    """One that cannot be read is 0, which gives nothing away."""

    def amount(name: str) -> int | None:
        return None if entry.get(name) is None else amount_if_readable(resource, entry[name]) or 0

    return facts.Quota(amount("nominalQuota") or 0, amount("borrowingLimit"), amount("lendingLimit"))


def _preemption(spec: Json) -> facts.Preemption:
    borrowing = spec.get("borrowWithinCohort") or {}
    return facts.Preemption(
        within_queue=facts.Policy(spec.get("withinClusterQueue") or "Never"),
        reclaim=facts.Policy(spec.get("reclaimWithinCohort") or "Never"),
        while_borrowing=borrowing.get("policy") == "LowerPriority",
        max_priority_threshold=borrowing.get("maxPriorityThreshold"),
    )


def _fungibility(spec: Json) -> facts.Fungibility:
    return facts.Fungibility(
        next_when_borrowing=spec.get("whenCanBorrow") == "TryNextFlavor",
        next_when_preempting=spec.get("whenCanPreempt", "TryNextFlavor") == "TryNextFlavor",
        prefer_preemption=spec.get("preference") == "PreemptionOverBorrowing",
    )


def _weight(spec: Json) -> float:
    weight = dig(spec, "fairSharing", "weight")
    return 1.0 if weight is None or amount_if_readable("", weight) is None else float(quantity.parse(weight))

"""Finding nodes for a Workload that already holds quota: after its admission checks, or for a failed host's Pods."""

from dataclasses import replace

from kueue.api import names
from kueue.lifecycle import transitions
from kueue.lifecycle.actions import EditStatus
from kueue.lifecycle.topology.assignments import awaits_placement, check_updates, stored_assignments
from kueue.lifecycle.workload import Workload
from kueue.objects import dig
from kueue.scheduler import NoFit, inputs, render
from kueue.selectors import Placement, Selector
from kueue.state.cluster import ClusterState
from kueue.state.translate.topology import flavors_given, topology_assignment, translate_assignments


def is_remote(state: ClusterState, workload: Workload) -> bool:
    """Whether it runs in another cluster, which then has the nodes and does the placing."""
    controllers = (dig(state.checks.get(check["name"]), "spec", "controllerName") for check in workload.checks)
    return names.MULTIKUEUE_CHECK in controllers


def is_due(workload: Workload) -> bool:
    return awaits_placement(workload) and len(workload.checks_in("Ready")) == len(workload.checks)


def place(state: ClusterState, workload: Workload, failed_host: str | None, now: float) -> EditStatus | str | None:
    """The write, whose sites the engine now counts until the Workload is restated; or why there are none."""
    state.refresh_workload(workload.key)
    fact = state.engine.workloads.get(workload.key)
    if not isinstance(fact, inputs.ReservedWorkload) or fact.evicted:
        return None
    pod_sets = [_as_granted(workload, each) for each in state.translator.waiting(workload, fact.key).pod_sets]
    # The stored assignment keeps the places that finished Pods gave back, since Pods find theirs by rank.
    fact = replace(fact, topology_assignments=translate_assignments(workload, stored_assignments(workload), pod_sets))
    flavors = [flavors_given(workload, each.name) for each in pod_sets]
    sites = state.engine.workloads.find_nodes(fact, pod_sets, flavors, failed_host)
    if isinstance(sites, NoFit):
        return render(sites)
    if sites == fact.topology_assignments:
        return "none of its flavors has a topology"
    state.engine.set_workload(replace(fact, topology_assignments=sites))
    draft = workload.draft()
    draft.status.pop("unhealthyNodes", None)
    for site in sites:
        assignment = draft.assignments[site.pod_set]
        assignment["topologyAssignment"] = topology_assignment(site)
        if "delayedTopologyRequest" in assignment:
            assignment["delayedTopologyRequest"] = "Ready"
    if workload.admitted or not transitions.may_be_admitted(draft):
        return EditStatus(workload.obj, draft.obj)
    return replace(transitions.admit(draft, now), before=workload.obj)


def _as_granted(workload: Workload, pod_set: inputs.PodSet) -> inputs.PodSet:
    """With the admitted count, and what the checks add to the Pods."""
    selector, tolerations = pod_set.placement.node_selector.requirements, pod_set.placement.tolerations
    for added in map(Placement.parse, check_updates(workload, pod_set.name)):
        selector += added.node_selector.requirements
        tolerations += added.tolerations
    placement = replace(pod_set.placement, node_selector=Selector(selector), tolerations=tolerations)
    count = dig(workload.assignments, pod_set.name, "count")
    return replace(pod_set, count=pod_set.count if count is None else count, placement=placement)

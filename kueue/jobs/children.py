"""This module has the rules for a job whose ancestor is queued.

Such a child has no Workload of its own. It is suspended when its ancestor is no longer admitted.
"""

from kueue.jobs import reading
from kueue.jobs.adapter import Adapter
from kueue.jobs.kinds import ray_upgrades
from kueue.jobs.kinds.ray import RayCluster, RayService, sizes
from kueue.jobs.rules import JobContext
from kueue.jobs.templates import PLACED_LISTS, PLACED_MAPS
from kueue.lifecycle import workload as w
from kueue.lifecycle.actions import Delete, Edit
from kueue.lifecycle.slices import REPLACED
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, dig
from kueue.objects.meta import is_deleting
from kueue.objects.patches import clone

# The Workloads of these kinds cover only their own Pods, and say nothing of a job that they own.
_QUEUED_BY_PODS = ("Pod", "Deployment", "StatefulSet", "LeaderWorkerSet")


def step(ctx: JobContext, ancestor: Json, adapter: Adapter | None, paying: list[Workload]) -> Edit | Delete | None:
    """Return the child's next write. `adapter` is the ancestor's, if it has one, and `paying` are its Workloads."""
    needs_no_workload = ancestor["kind"] in _QUEUED_BY_PODS if adapter is None else adapter.ignores(ancestor)
    if needs_no_workload or ctx.adapter.outcome(ctx.job):
        return None
    if not any(each.admitted and not each.evicted and each.holds_for(w.FINISHED) != REPLACED for each in paying):
        return None if ctx.suspended else _set_suspended(ctx, True, "Suspended", "Its queued ancestor is not admitted")
    if isinstance(adapter, RayService) and ctx.adapter.resource == RayCluster.resource:
        return _follow_service(ctx, adapter, ancestor)
    return None


def _follow_service(ctx: JobContext, adapter: Adapter, service: Json) -> Edit | Delete | None:
    """KubeRay neither stops nor resumes a service's cluster, and with the upgrade strategy None it never replaces it.

    A suspended cluster that no longer matches its service is therefore deleted, and KubeRay makes it again.
    """
    if is_deleting(ctx.job):
        return None
    if adapter.is_suspended(service):
        return None if ctx.suspended else _set_suspended(ctx, True, "Suspended", "Its RayService is suspended")
    if not ctx.suspended:
        return None
    if ray_upgrades.newest_cluster(service) not in (None, ctx.job["metadata"]["name"]):
        return None
    is_outdated = ray_upgrades.needs_new_cluster(service["spec"]["rayClusterConfig"], ctx.job["spec"])
    wanted, present = ((sizes(*pair), _placements(*pair)) for pair in ((adapter, service), (ctx.adapter, ctx.job)))
    if is_outdated or wanted != present:
        return Delete(
            ctx.job, (ctx.event("Deleted", "It no longer matches its RayService, which will make a new one"),)
        )
    return _set_suspended(ctx, False, "Started", "Its RayService is admitted again")


def _placements(adapter: Adapter, job: Json) -> list[list[object]]:
    paths = (*PLACED_MAPS, *PLACED_LISTS)
    return [[dig(pod_set.template, *path) or None for path in paths] for pod_set in reading.pod_sets(adapter, job)]


def _set_suspended(ctx: JobContext, suspended: bool, reason: str, message: str) -> Edit:
    after = clone(ctx.job)
    ctx.adapter.set_suspended(after, suspended)
    return Edit(ctx.job, after, (ctx.event(reason, message),))

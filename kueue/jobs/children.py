"""The life of a job whose ancestor is queued: it has no Workload, and stops when the ancestor's quota goes."""

from kueue.jobs import reading
from kueue.jobs.adapter import Adapter
from kueue.jobs.common import PLACED_MAPS
from kueue.jobs.ray import RayCluster, RayService
from kueue.jobs.rules import Situation
from kueue.lifecycle import workload as w
from kueue.lifecycle.actions import Edit, Later
from kueue.lifecycle.slices import REPLACED
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, dig
from kueue.objects.patches import clone

# Their Workloads are their Pods', and say nothing of a job that they own.
_QUEUED_BY_PODS = ("Pod", "Deployment", "StatefulSet", "LeaderWorkerSet")


def step(s: Situation, ancestor: Json, adapter: Adapter | None, paying: list[Workload]) -> Edit | Later | None:
    """`adapter` and `paying` are the ancestor's adapter, if it has one, and its Workloads."""
    needs_no_workload = ancestor["kind"] in _QUEUED_BY_PODS if adapter is None else adapter.ignores(ancestor)
    if needs_no_workload or s.adapter.outcome(s.job):
        return None
    if not any(each.admitted and not each.evicted and each.holds_for(w.FINISHED) != REPLACED for each in paying):
        return None if s.suspended else _switch(s, True, "Suspended", "Its queued ancestor is not admitted")
    if s.suspended and isinstance(adapter, RayService) and s.adapter.resource == RayCluster.resource:
        return _resume_with_service(s, adapter, ancestor)
    return None


def _resume_with_service(s: Situation, adapter: Adapter, service: Json) -> Edit | Later | None:
    """KubeRay neither stops nor resumes a service's cluster. It replaces one whose placement is no longer right."""
    if adapter.is_suspended(service):
        return Later(s.now + 1)
    wanted, present = (
        [[dig(pod_set.template, *path) for path in PLACED_MAPS] for pod_set in reading.pod_sets(*pair)]
        for pair in ((adapter, service), (s.adapter, s.job))
    )
    return _switch(s, False, "Started", "Its RayService is admitted again") if wanted == present else None


def _switch(s: Situation, suspended: bool, reason: str, message: str) -> Edit:
    after = clone(s.job)
    s.adapter.set_suspended(after, suspended)
    return Edit(s.job, after, (s.notice(reason, message),))

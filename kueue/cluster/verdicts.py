"""The ledger's decisions as writes, rendered from the Workloads as they are now."""

from kueue.cluster.ledger import UnwrittenEviction
from kueue.cluster.picture import Picture
from kueue.cluster.topology_facts import topology_assignment
from kueue.lifecycle import terms, transitions
from kueue.lifecycle.actions import EditStatus
from kueue.lifecycle.workload import ADMITTED, BY_DRAIN, Workload
from kueue.objects import Json, split_key
from kueue.quantity import format_amount
from kueue.scheduler.decisions import Admit, PodSetAssignment
from kueue.scheduler.messages import render_drained

_PAST_SECONDS = "accumulatedPastExecutionTimeSeconds"


def reservation(picture: Picture, decision: Admit, now: float) -> EditStatus | None:
    """None if the ClusterQueue has gone since, or the slice that the Workload builds on has changed."""
    workload, queue = picture.workload(decision.key), picture.cluster_queues.get(decision.cluster_queue)
    if workload is None or queue is None or picture.is_outdated(workload):
        return None
    admission = {"clusterQueue": decision.cluster_queue, "podSetAssignments": list(map(_assignment, decision.pod_sets))}
    write = transitions.reserve(workload, admission, queue, picture.settings, now)
    backfilled = _passes_the_head(picture, decision)
    terms.record(Workload(write.after), terms.Terms(decision.idle_only, backfilled, decision.ends_by), now)
    if (predecessor := picture.predecessor(workload)) and predecessor.admitted:
        # Growing must not restart the clock of a limit on execution time.
        past = predecessor.status.get(_PAST_SECONDS, 0) + int(now - predecessor.since(ADMITTED))
        write.after["status"][_PAST_SECONDS] = past
    return write


def preemption(picture: Picture, key: str, now: float) -> EditStatus | None:
    unwritten, victim = picture.ledger.preemptions[key], picture.workload(key)
    if victim is None:
        return None
    if isinstance(unwritten, UnwrittenEviction):
        return transitions.evict(victim, BY_DRAIN, render_drained(unwritten.drained), now)
    namespace, name = split_key(unwritten.preemptor)
    # The preemptor may be gone by now, but the engine has counted on this eviction.
    departed = {"metadata": {"namespace": namespace, "name": name, "uid": unwritten.preemptor_uid}}
    preemptor = picture.workload(unwritten.preemptor) or Workload({**victim.obj, **departed})
    paths = _path(picture, unwritten.preemptor_queue), _path(picture, victim.cluster_queue or "")
    return transitions.preempt(victim, preemptor, unwritten.cause.value, paths, now)


def _passes_the_head(picture: Picture, decision: Admit) -> bool:
    if (reserved := picture.engine.reserved_start(decision.cluster_queue)) is None:
        return False
    pair = map(picture.engine.workload, (reserved.key, decision.key))
    ranks = [(-each.priority, each.queued_at, each.uid) for each in pair if each is not None]
    return ranks != sorted(ranks, reverse=True)


def _assignment(pod_set: PodSetAssignment) -> Json:
    usage = {resource: format_amount(resource, amount) for resource, amount in pod_set.usage.items()}
    given: Json = {"flavors": dict(pod_set.flavors), "resourceUsage": usage} if usage else {}
    if pod_set.site is not None:
        given["topologyAssignment"] = topology_assignment(pod_set.site)
    if pod_set.delayed:
        given["delayedTopologyRequest"] = "Pending"
    return {"name": pod_set.name, "count": pod_set.count, **given}


def _path(picture: Picture, cluster_queue: str) -> str:
    return "/".join(("", *reversed(picture.engine.cluster_queue(cluster_queue).cohorts), cluster_queue))

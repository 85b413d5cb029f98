"""The life of the Pods that share a Workload, as an ordered list of rules. Those of any job are used where they fit."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from kueue.api import names
from kueue.jobs import fields, rules, wanted
from kueue.jobs.pods import gating
from kueue.jobs.pods.group import PodGroup
from kueue.jobs.pods.membership import PodMembership
from kueue.jobs.pods.roles import role_of
from kueue.jobs.pods.single import SinglePod, same_node_constraints
from kueue.lifecycle import transitions
from kueue.lifecycle import workload as w
from kueue.lifecycle.actions import (
    DONE,
    Create,
    Delete,
    Edit,
    Event,
    Later,
    Step,
    Write,
    next_step,
    set_finalizer,
    together,
)
from kueue.lifecycle.charged_pods import ChargedPods
from kueue.lifecycle.pod import Pod
from kueue.objects import Json
from kueue.objects.meta import is_deleting, owner_reference, owners_of


@dataclass(frozen=True)
class PodsContext(rules.WorkloadContext):
    """`job` is the oldest Pod that is live, if one is."""

    membership: PodMembership

    @cached_property
    def pod_sets(self) -> list[Json]:
        return self.workload.pod_sets

    @property
    def group(self) -> PodGroup:
        return self.membership.group

    def stop(self, why: str) -> Step:
        """Gated Pods can still start, unless their own Workload has no future."""
        workload = self.workload
        over = workload.finished or is_deleting(workload.obj)
        if is_deleting(workload.obj):
            reason = "WorkloadDeleted"
        else:
            reason = f"WorkloadEvictedDueTo{workload.holds_for(w.EVICTED)}" if workload.evicted else "NotAdmitted"
        doomed = (pod for pod in self.group.live if not pod.is_gated or (over and pod.uid in self.membership.owners))
        return together(gating.stop(pod, reason, why, self.now) for pod in doomed)


def next_for(membership: PodMembership, shared: rules.SharedInputs) -> Write | Later | None:
    workload, now = membership.workload, shared[-1]
    if workload is None:
        return _without_workload(membership, shared)
    adapter = membership.group if membership.grouped or not membership.members else SinglePod()
    job = next((pod.obj for pod in membership.group.live or membership.members), workload.obj)
    pods = ChargedPods(lambda: (pod.obj for pod in membership.members), now)
    step = next_step(RULES, PodsContext(adapter, job, *shared, workload, membership, pods=pods))
    if isinstance(step, Write):
        return step
    times = [pod.stuck_at for pod in pods if pod.stuck_at is not None]
    return Later(min([*times, step.at] if step else times)) if times else step


def _without_workload(membership: PodMembership, shared: rules.SharedInputs) -> Write | None:
    live, now = membership.group.live, shared[-1]
    running = (gating.stop(pod, "NoMatchingWorkload", "Missing Workload", now) for pod in live if not pod.is_gated)
    if step := together([*running, *(_remove_finalizer(pod) for pod in membership.pods if not pod.is_live)]):
        return step
    if not live or membership.obstacle():
        return None
    context = rules.JobContext(PodGroup(live, None) if membership.grouped else SinglePod(), live[0].obj, *shared)
    if not isinstance(create := rules.create_workload(context), Create) or not membership.grouped:
        return create if isinstance(create, Create) else None
    metadata, counts = create.obj["metadata"], Counter({each["name"]: each["count"] for each in context.pod_sets})
    metadata["name"] = live[0].group_name
    metadata["annotations"][names.IS_GROUP_WORKLOAD] = "true"
    metadata["ownerReferences"] = [owner_reference(pod.obj, controller=False) for pod in _split(live, counts)[0]]
    return context.create(create.obj)


def _remove_finalizer(pod: Pod) -> Write | None:
    return set_finalizer(pod.obj, names.MANAGED, held=False)


def complete_stops(s: PodsContext) -> Step:
    return together(gating.delete(pod) for pod in s.group.live if pod.was_stopped)


def remove_finalizers_of_never_joined(s: PodsContext) -> Step:
    return together(map(_remove_finalizer, s.membership.never_joined))


def clear_up_after_finish(s: PodsContext) -> Step:
    if not s.workload.finished:
        return None
    why = f"The Workload is finished: {s.workload.message(w.FINISHED)}"
    gone = (_remove_finalizer(pod) for pod in s.membership.pods if not pod.is_live)
    if step := s.stop(why) or together([*gone, set_finalizer(s.workload.obj, names.RESOURCE_IN_USE, held=False)]):
        return step
    # New Pods under an old group's name get a Workload of their own.
    again = s.group.live and s.membership.obstacle() is None and not is_deleting(s.workload.obj)
    return Delete(s.workload.obj) if again else DONE


def finish(s: PodsContext) -> Step:
    if not s.membership.grouped and s.workload.evicted and is_deleting(s.job):
        return None  # We stopped the Pod, so how it exits says nothing about its work.
    if s.adapter.outcome(s.job) and s.pods:
        return s.stop("The group has finished") or DONE
    return rules.finish(s)


def adopt(s: PodsContext) -> Step:
    """As owners, the Pods keep the Workload from the garbage collector."""
    new = [pod for pod in s.group.live if pod.uid not in s.membership.owners]
    if not new:
        return None
    if not s.membership.grouped:
        return rules.adopt(s.job, s.workload)
    draft = s.workload.draft()
    draft.metadata["ownerReferences"] = [
        *owners_of(draft.obj),
        *(owner_reference(pod.obj, controller=False) for pod in new),
    ]
    return Edit(s.workload.obj, draft.obj, (Event(draft.obj, "OwnerReferencesAdded", f"Added {len(new)} owner(s)"),))


def delete_excess(s: PodsContext) -> Step:
    """A parent has its own ways to be rid of a Pod, and would only make a deleted one again."""
    if not s.membership.grouped:
        return None
    room = s.group.counts - Counter(map(role_of, s.group.succeeded))
    _, excess = _split(sorted(s.group.live, key=lambda pod: pod.is_gated), room)
    if not s.group.vacancies:
        excess += [pod for pod, obstacle in s.membership.mismatched if obstacle.kind == "Role"]
    message = f"The group {s.workload.metadata['name']} has no place for this Pod"
    return together(
        Delete(pod.obj, (Event(pod.obj, "ExcessPodDeleted", message),)) for pod in excess if not pod.has_parent
    )


def remove_finalizers_of_replaced(s: PodsContext) -> Step:
    """A lost Pod is kept until its replacement comes, or the garbage collector would take the Workload."""
    if not s.membership.grouped:
        return None
    gone = [pod for pod in s.membership.members if not pod.is_live]
    if s.group.serving:
        return together(map(_remove_finalizer, gone))
    lost = [pod for pod in reversed(gone) if not pod.has_succeeded and not pod.is_charged(s.now)]
    _, replaced = _split((pod for pod in lost if not pod.is_gated), s.group.vacancies)
    return together(map(_remove_finalizer, [*replaced, *(pod for pod in lost if pod.is_gated)]))


def report_missing_pods(s: PodsContext) -> Step:
    """This comes before the release of an evicted group's quota, as it keeps the group from being queued again."""
    workload, missing = s.workload, not s.group.is_complete
    if not (s.membership.grouped and s.membership.owners) or (s.membership.has_parent and missing):
        return None
    cause = (workload.holds_for(w.EVICTED) or "PodsFailed") if missing else ""
    if cause == workload.holds_for(w.WAITING_FOR_REPLACEMENT):
        return None
    message = "Some Pods need to be replaced" if missing else "No Pod needs to be replaced"
    return transitions.with_condition(
        workload, w.WAITING_FOR_REPLACEMENT, missing, cause or "PodsReady", message, s.now
    )


def stop_evicted(s: PodsContext) -> Step:
    return s.stop(s.workload.message(w.EVICTED)) if s.workload.evicted else None


def release_single(s: PodsContext) -> Step:
    """A Pod that has been deleted will not run again."""
    if s.workload.evicted and s.workload.reserved and not (s.membership.grouped or s.group.live or s.is_active):
        return transitions.release(s.workload, s.now, requeue=False)
    return None


def abandon(s: PodsContext) -> Step:
    """When all its Pods have been deleted. Those that we stopped are expected to be replaced."""
    membership = s.membership
    servers = [pod for pod in membership.pods if pod.is_serving and pod.uid in membership.owners]
    if (
        membership.has_parent
        or not membership.owners
        or not all(pod.is_deleted for pod in membership.members + servers)
    ):
        return None
    if s.pods or (membership.grouped and any(pod.was_stopped and pod.has_finalizer for pod in membership.members)):
        return None
    return transitions.abandon(s.workload, s.now)


def sync_workload_with_pods(s: PodsContext) -> Step:
    """Keep the Workload true to Pods that their owner has edited."""
    if not s.group.live or fields.prebuilt_workload(s.job) or s.membership.has_parent or s.membership.disagreement():
        return None
    workload, draft = s.workload, s.workload.draft()
    if all(pod.is_gated for pod in s.group.live):
        wanted.set_queueing(draft.spec, s.job)
        if not s.membership.grouped and not workload.reserved:
            pod_sets = wanted.wanted_pod_sets(s.adapter, s.job, s.settings)
            draft.spec["podSets"] = workload.pod_sets if same_node_constraints(workload, pod_sets) else pod_sets
    if draft.spec == workload.spec:
        return rules.follow_priority_class(s) or rules.follow_admission_gates(s)
    if workload.reserved:
        return None if s.is_active else transitions.unreserve(workload, "Pending", "Its Pods were edited", s.now)
    return Edit(workload.obj, draft.obj, (s.event("UpdatedWorkload", f"Updated Workload {workload.key} to match"),))


def report_reclaimable(s: PodsContext) -> Step:
    return rules.report_reclaimable(s) if s.membership.grouped and not s.membership.has_parent else None


def stop_unadmitted(s: PodsContext) -> Step:
    return None if s.workload.admitted else s.stop("Not admitted by cluster queue")


def expire_deactivated(s: PodsContext) -> Step:
    """Deleting the Workload takes all its Pods along."""
    step = None if s.membership.has_parent else rules.expire_deactivated(s)
    return replace(step, obj=s.workload.obj) if isinstance(step, Delete) else step


def start(s: PodsContext) -> Step:
    workload = s.workload
    gated = [pod for pod in s.group.live if pod.is_gated]
    if not (gated and workload.admitted and workload.active) or workload.evicted:
        return None
    if workload.cluster_name:  # They run there, even if MultiKueue has been turned off since.
        return None
    if not s.membership.grouped:
        placed = [(gated[0], workload.pod_sets[0]["name"])]
    else:
        # A replacement waits until the Pod that it replaces has shut down.
        busy = [*s.group.succeeded, *s.pods]
        placed = [(pod, role_of(pod)) for pod in _split(gated, s.group.counts - Counter(map(role_of, busy)))[0]]
    return rules.try_to_start(
        s, lambda: together(gating.start(pod, workload, role, s.flavors, s.settings) for pod, role in placed)
    )


def report_pods_ready(s: PodsContext) -> Step:
    return None if s.is_on_worker else rules.report_pods_ready(s)


def _split(pods: Iterable[Pod], room: Counter[str]) -> tuple[list[Pod], list[Pod]]:
    """The first ones that their roles have room for, and the rest."""
    within: list[Pod] = []
    beyond: list[Pod] = []
    room = room.copy()
    for pod in pods:
        room[role := role_of(pod)] -= 1
        (within if room[role] >= 0 else beyond).append(pod)
    return within, beyond


RULES = (
    complete_stops,
    remove_finalizers_of_never_joined,
    clear_up_after_finish,
    finish,
    rules.stop_if_workload_deleted,
    delete_excess,
    adopt,
    stop_evicted,
    remove_finalizers_of_replaced,
    release_single,
    abandon,
    report_missing_pods,
    sync_workload_with_pods,
    report_reclaimable,
    rules.release,
    stop_unadmitted,
    expire_deactivated,
    start,
    report_pods_ready,
)

"""The StatefulSets or the LeaderWorkerSets: one Workload for each group of their Pods."""

import time

from kueue.api import names, resources
from kueue.cluster.scope import Standing
from kueue.cluster.waiting import Why, why_job_waits
from kueue.controllers.context import Context, add_all
from kueue.controllers.explainer import Explainer
from kueue.controllers.pods import PodController
from kueue.jobs import rules
from kueue.jobs.pods import parent_rules
from kueue.jobs.pods import pod as p
from kueue.jobs.pods.parents import GroupParent, parent_reference, replicas
from kueue.kube.rate import TimeSlice
from kueue.lifecycle.actions import Later, Step, next_step, together
from kueue.lifecycle.pod import Pod
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, annotations_of, builtin, key_of, labels_of, make_key
from kueue.objects.meta import is_deleting


class ParentController:
    """When a parent is deleted, the garbage collector and the rules of Pods do the rest."""

    def __init__(self, context: Context, parent: GroupParent, pods: PodController) -> None:
        self._context = context
        self._picture = context.picture
        self._parent = parent
        self._pods = pods
        resource, name = parent.resource, parent.resource.kind.lower()
        selector = "" if context.scope.unlabelled_jobs else names.QUEUE_NAME
        self._jobs = context.caches.add(resource, label_selector=selector, optional=resource.group != "apps")
        self._workloads = context.caches[resources.WORKLOADS]
        self._by_parent = f"made for {resource.qualified_name}"
        self._workloads.add_index(self._by_parent, self._parents_of_workload)
        pods.pods.add_index(self._by_parent, self._parents_of_pod)
        self._lives = context.urgent_queue(name, self._advance, resource)
        self._explainer = Explainer(context, name, resource, self._reasons)
        context.reconcile_each(resource, self._lives)
        context.watch(resources.WORKLOADS, self._workload_changed)
        context.watch(pods.pods, self._pod_changed)
        for kind in (resources.WORKLOAD_PRIORITY_CLASSES, builtin.PRIORITY_CLASSES, builtin.NAMESPACES):
            context.watch(kind, lambda *_: add_all(self._lives, self._jobs.keys()))

    def _parents_of_workload(self, workload: Json) -> list[str]:
        owner = parent_reference(workload) if names.IS_GROUP_WORKLOAD in annotations_of(workload) else None
        if owner is None or owner["kind"] != self._parent.resource.kind:
            return []
        return [make_key(workload["metadata"]["namespace"], owner["name"])]

    def _parents_of_pod(self, pod: Json) -> list[str]:
        ours = annotations_of(pod).get(names.SUSPENDING_PARENT) == self._parent.framework
        name = self._parent.parent_name(pod) if ours else None
        return [make_key(pod["metadata"]["namespace"], name)] if name else []

    def _workload_changed(self, _key: str, old: Json | None, new: Json | None) -> None:
        workload = new or old or {}
        add_all(self._lives, self._parents_of_workload(workload))
        if old is None and names.ORIGIN in labels_of(workload) and names.JOB_OWNER_NAME in annotations_of(workload):
            self._lives.add(make_key(workload["metadata"]["namespace"], annotations_of(workload)[names.JOB_OWNER_NAME]))

    def _pod_changed(self, _key: str, old: Json | None, new: Json | None) -> None:
        if old is None or new is None or not p.is_live(new):
            add_all(self._lives, self._parents_of_pod(new or old or {}))

    async def _advance(self, key: str) -> float | None:
        job, picture = self._jobs.get(key), self._picture
        if job is None or is_deleting(job) or not (self._own(job) or await self._is_managed(job)):
            self._explainer.forget(key)
            return None
        now = time.time()
        situation = self._parent, job, picture.flavors, picture.priority_classes, picture.settings, now
        own, indexes = self._own(job), self._indexes(job)
        steps: list[Step] = []
        time_slice = TimeSlice()
        for name in {**indexes, **own}:
            if name in own:
                pods = list(map(Pod, self._pods.pods_of(own[name].key)))
                count = sum(p.is_live(pod.obj) or pod.is_charged(now) for pod in pods)
                steps.append(
                    next_step(parent_rules.RULES, parent_rules.Kept(*situation, own[name], name in indexes, count))
                )
                steps += [Later(pod.stuck_at) for pod in pods if pod.stuck_at is not None and pod.stuck_at > now]
            elif (unowned := picture.workload(make_key(job["metadata"]["namespace"], name))) is not None:
                steps.append(parent_rules.adopt(job, unowned))
            else:
                steps.append(parent_rules.create(rules.Situation(*situation), self._parent, indexes[name]))
            if time_slice.spent():
                await time_slice.rest()
        later = min((step for step in steps if isinstance(step, Later)), key=lambda step: step.at, default=None)
        waiting = replicas(job) > 0 and not (own and all(workload.admitted for workload in own.values()))
        return await self._explainer.take(key, together(steps) or later, now, waiting=waiting)

    async def _is_managed(self, job: Json) -> bool:
        scope, labels = self._context.scope, self._picture.namespace_labels.get(job["metadata"]["namespace"])
        if labels is None or not scope.manages(job, labels) or not self._parent.is_marked(job):
            return False
        return (await scope.lineage(job, self._context.find)).standing is Standing.INDEPENDENT

    def _own(self, job: Json) -> dict[str, Workload]:
        found = filter(None, map(self._picture.workload, self._workloads.by_index(self._by_parent, key_of(job))))
        uid = job["metadata"]["uid"]
        return {each.metadata["name"]: each for each in found if (parent_reference(each.obj) or {}).get("uid") == uid}

    def _indexes(self, job: Json) -> dict[str, str]:
        """By Workload name. A group that a rolling update adds for a while is known by its Pods."""
        parent, cache = self._parent, self._pods.pods
        indexes = {parent.workload_name(job, index): index for index in parent.indexes(job)}
        for pod in filter(None, map(cache.get, cache.by_index(self._by_parent, key_of(job)))):
            index, _ = parent.seat(pod, job)
            if (
                p.is_live(pod)
                and p.group_name(pod) not in indexes
                and p.group_name(pod) == parent.workload_name(job, index)
            ):
                indexes[p.group_name(pod)] = index
        return indexes

    def _reasons(self, key: str) -> list[tuple[Json, Why | None]]:
        if (job := self._jobs.get(key)) is None or not replicas(job):
            return []
        waiting = next((each for each in self._own(job).values() if not each.admitted), None)
        return [(job, why_job_waits(self._picture, self._parent, job, waiting))]

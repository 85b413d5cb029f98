"""How a job of each kind is copied to a worker, and its status back."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from kueue.api import names
from kueue.api.frameworks import FRAMEWORKS, with_pods
from kueue.jobs import fields, reading
from kueue.jobs.adapter import Adapter
from kueue.jobs.kinds.common import put, put_or_drop
from kueue.jobs.pods.membership import pod_owners
from kueue.jobs.pods.parents import GroupParent, parent_reference, parents_for
from kueue.jobs.pods.single import SinglePod
from kueue.lifecycle.gates import drop_gate
from kueue.lifecycle.pod import Pod
from kueue.lifecycle.slices import counts_of, is_elastic
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, Resource, annotations_of, builtin, controller_of, dig, labels_of
from kueue.objects.conditions import conditions_of, is_true
from kueue.objects.patches import clone

if TYPE_CHECKING:
    from kueue.api.config import Configuration

# By API group, what `managedBy` says when the kind's own controller runs the job.
_OWN_CONTROLLERS = {
    "batch": ("kubernetes.io/job-controller",),
    "jobset.x-k8s.io": ("jobset.sigs.k8s.io/jobset-controller",),
    "kubeflow.org": ("kubeflow.org/training-operator", "kubeflow.org/mpi-operator"),
    "trainer.kubeflow.org": ("trainer.kubeflow.org/trainjob-controller",),
    "ray.io": ("ray.io/kuberay-operator",),
    "workload.codeflare.dev": ("workload.codeflare.dev/appwrapper-controller",),
}
_RAY_CLUSTER = {"RayCluster": (), "RayJob": ("rayClusterSpec",), "RayService": ("rayClusterConfig",)}
_GATED = {"type": "PodScheduled", "status": "False", "reason": "SchedulingGated"}


class MultiKueueAdapter:
    """A kind whose own controller leaves a job alone if its `managedBy` names another."""

    deletion_propagation = "Foreground"  # The job is then there until its Pods are gone.

    def __init__(self, resource: Resource, adapter: Adapter | None, followed: Sequence[tuple[str, ...]] = ()) -> None:
        self.resource = resource
        self.adapter = adapter
        self._followed = followed  # Fields whose edits reach the worker.
        self._policy = ("spec", "runPolicy") if resource.group == "kubeflow.org" else ("spec",)

    def take_over(self, job: Json) -> None:
        if dig(job, *self._policy, "managedBy") in (None, "", *_OWN_CONTROLLERS.get(self.resource.group, ())):
            put(job, (*self._policy, "managedBy"), names.MULTIKUEUE_CHECK)

    def is_taken_over(self, job: Json) -> bool:
        return bool(dig(job, *self._policy, "managedBy") == names.MULTIKUEUE_CHECK)

    def obstacle(self, job: Json) -> str | None:
        """Why this job would also run on the manager."""
        if self.is_taken_over(job):
            return None
        path = ".".join((*self._policy, "managedBy"))
        return (
            f"the {job['kind']}'s {path} is not {names.MULTIKUEUE_CHECK}; create it again now that its queue dispatches"
        )

    def copy(self, job: Json, workload: Workload, origin: str) -> Json:
        metadata = copied_metadata(job, origin)
        metadata["labels"].pop(names.PREBUILT_WORKLOAD, None)
        metadata["annotations"].pop(names.STOPPING, None)
        metadata["annotations"][names.PREBUILT_WORKLOAD] = workload.metadata["name"]
        metadata["annotations"][names.ORIGIN_UID] = job["metadata"]["uid"]
        copy = {**clone({name: job[name] for name in job if name != "status"}), "metadata": metadata}
        # A job that removed itself before its end was read would be run again.
        for name in ("managedBy", "ttlSecondsAfterFinished"):
            put_or_drop(copy, (*self._policy, name), None)
        self._prepare(copy)
        return copy

    def workload_name(self, remote: Json) -> str | None:
        return fields.prebuilt_workload(remote)

    def with_edits(self, job: Json, remote: Json, workload: Workload) -> Json:
        """The worker's job with the edits that reach it."""
        remote = clone(remote)
        for path in self._followed:
            if dig(job, *path) is not None:
                put(remote, path, dig(job, *path))
        if is_elastic(job) and self.adapter is not None:
            put(remote, ("metadata", "annotations", names.PREBUILT_WORKLOAD), workload.metadata["name"])
            if fields.priority_class(remote) and fields.priority_class(job):  # A slice of another class is refused.
                put(remote, ("metadata", "labels", names.PRIORITY_CLASS), fields.priority_class(job))
            if {each.name: each.count for each in reading.pod_sets(self.adapter, job)} == counts_of(workload):
                self._resize(remote, job)
        return remote

    def has_ended(self, job: Json) -> bool:
        return self.adapter is not None and self.adapter.outcome(job) is not None

    def mirrored_status(self, job: Json, remote: Json) -> Json | None:
        """The status that the manager's job should have."""
        return remote.get("status") or job.get("status")

    def idle_status(self, job: Json) -> Json | None:
        """The status of a job that is on no worker."""
        return None

    def pods_ready(self, remote: Sequence[Json]) -> bool | None:
        """None where the mirrored status says it."""
        return None

    def _prepare(self, copy: Json) -> None:
        if self.adapter is not None:
            self.adapter.set_suspended(copy, True)

    def _resize(self, remote: Json, job: Json) -> None:
        path = ("spec", *_RAY_CLUSTER.get(self.resource.kind, ()), "workerGroupSpecs")
        for theirs, ours in zip(dig(remote, *path) or (), dig(job, *path) or (), strict=False):
            theirs.update({name: ours[name] for name in ("replicas", "minReplicas", "maxReplicas") if name in ours})


class BatchJobs(MultiKueueAdapter):
    """The API server holds a Job's status to rules that a second run, on another worker, would break."""

    def mirrored_status(self, job: Json, remote: Json) -> Json:
        old, status = job.get("status") or {}, dict(remote.get("status") or {})
        status |= {name: old[name] for name in ("succeeded", "failed") if old.get(name, 0) > status.get(name, 0)}
        if old.get("startTime"):
            status["startTime"] = old["startTime"]
            if "completionTime" in status:  # The clocks of two clusters differ.
                status["completionTime"] = max(status["completionTime"], old["startTime"])
        if not self.has_ended(remote):
            # The conditions that foretell the end could never be taken back.
            put_or_drop(
                status, ("conditions",), [each for each in conditions_of(remote) if each["type"] == "Suspended"]
            )
        return status

    def idle_status(self, job: Json) -> Json:
        old = job.get("status") or {}
        return {name: old[name] for name in ("succeeded", "failed", "startTime") if name in old}

    def _prepare(self, copy: Json) -> None:
        super()._prepare(copy)
        if not copy["spec"].get("manualSelector"):
            copy["spec"].pop("selector", None)
            for label in ("job-name", "controller-uid"):
                for holder in (copy, copy["spec"]["template"]):
                    labels_of(holder).pop(label, None)
                    labels_of(holder).pop(f"batch.kubernetes.io/{label}", None)

    def _resize(self, remote: Json, job: Json) -> None:
        remote["spec"] |= {name: job["spec"][name] for name in ("parallelism", "completions") if name in job["spec"]}


class Gated(MultiKueueAdapter):
    """A kind without `managedBy`. Its Pods on the manager stay gated."""

    def take_over(self, job: Json) -> None:
        pass

    def obstacle(self, job: Json) -> None:
        return None


class Pods(Gated):
    deletion_propagation = "Background"

    def mirrored_status(self, job: Json, remote: Json) -> Json | None:
        if Pod(remote).was_stopped or Pod(remote).is_gated or Pod(job).has_ended:
            return job.get("status")
        status = {name: value for name in ("phase", "message") if (value := dig(remote, "status", name))}
        # An unschedulable Pod would make the manager's own autoscaler add a node.
        scheduled = is_true(remote, "PodScheduled")
        return (
            {**status, "conditions": conditions_of(remote)} if scheduled or Pod(remote).has_ended else job.get("status")
        )

    def idle_status(self, job: Json) -> Json | None:
        if dig(job, "status", "phase") == "Pending" and not is_true(job, "PodScheduled"):
            return job.get("status")
        return {"phase": "Pending", "conditions": [_GATED]}

    def pods_ready(self, remote: Sequence[Json]) -> bool:
        counted = [pod for pod in remote if Pod(pod).is_live or Pod(pod).has_succeeded]
        return bool(counted) and all(is_true(pod, "Ready") or Pod(pod).has_succeeded for pod in counted)

    def _prepare(self, copy: Json) -> None:
        drop_gate(copy, names.TOPOLOGY_GATE)
        annotations_of(copy).pop(names.SUSPENDING_PARENT, None)
        for computed in ("priority", "preemptionPolicy", "overhead"):  # By the worker's API server, anew.
            copy["spec"].pop(computed, None)


class Parents(Gated):
    """Their status on the manager belongs to their own controller, which runs there too."""

    adapter: GroupParent

    def workload_name(self, remote: Json) -> str:
        return self.adapter.workload_name(remote, "" if self.resource.kind == "StatefulSet" else "0")

    def mirrored_status(self, job: Json, remote: Json) -> Json | None:
        return job.get("status")

    def idle_status(self, job: Json) -> Json | None:
        return job.get("status")

    def pods_ready(self, remote: Sequence[Json]) -> bool:
        return all(map(self.adapter.pods_ready, remote))

    def _prepare(self, copy: Json) -> None:
        if self.resource.kind != "StatefulSet":
            del copy["metadata"]["annotations"][names.PREBUILT_WORKLOAD]  # It has one for each group.


def copied_metadata(obj: Json, origin: str) -> Json:
    return {
        "namespace": obj["metadata"]["namespace"],
        "name": obj["metadata"]["name"],
        "labels": {**labels_of(obj), names.ORIGIN: origin},
        "annotations": dict(annotations_of(obj)),
    }


def owner_of(workload: Workload) -> Json | None:
    return parent_reference(workload.obj) or controller_of(workload.obj) or next(iter(pod_owners(workload.obj)), None)


class MultiKueueAdapters:
    """Those that this configuration dispatches."""

    def __init__(self, config: "Configuration", adapters: Iterable[Adapter]) -> None:
        self.all = _kinds(config, list(adapters)) if config.gates.enabled("MultiKueue") else []
        self._by_name = {(kind.resource.group, kind.resource.kind): kind for kind in self.all}

    def of(self, reference: Json | None) -> MultiKueueAdapter | None:
        """For an object or an owner reference."""
        return (
            reference and self._by_name.get((reference["apiVersion"].rpartition("/")[0], reference["kind"]))
        ) or None


def _kinds(config: "Configuration", adapters: list[Adapter]) -> list[MultiKueueAdapter]:
    enabled, frameworks = config.gates.enabled, config.integrations.frameworks
    kinds: list[MultiKueueAdapter] = []
    for adapter in adapters:
        if (resource := adapter.resource) in FRAMEWORKS.values() and resource.group in _OWN_CONTROLLERS:
            serves = resource.kind == "RayService" and enabled("MultiKueueRemoteSpecSync")
            followed = [("spec", "serveConfigV2")] if serves else []
            kinds.append((BatchJobs if resource == builtin.JOBS else MultiKueueAdapter)(resource, adapter, followed))
    if "pod" in with_pods(frameworks):
        kinds.append(Pods(builtin.PODS, SinglePod()))
    for parent in parents_for(frameworks):
        if isinstance(parent, GroupParent):
            grows = parent.resource.kind != "StatefulSet"
            kinds.append(Parents(parent.resource, parent, [("spec", "replicas")] if grows else []))
    for external in config.multi_kueue.external_frameworks if enabled("MultiKueueAdaptersForCustomJobs") else ():
        name, version, group = external.name.split(".", 2)
        own = next((each for each in adapters if (each.resource.group, each.resource.kind) == (group, name)), None)
        kinds.append(MultiKueueAdapter(own.resource if own else Resource(group, version, "", name), own))
    return kinds

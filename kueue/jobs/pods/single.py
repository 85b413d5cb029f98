"""One Pod as a job."""

from collections.abc import Iterator

from kueue.api import names
from kueue.api.validation import FieldError
from kueue.jobs.adapter import Adapter, Outcome, PodSet
from kueue.jobs.pods import validation
from kueue.lifecycle.gates import add_gate, drop_gate
from kueue.lifecycle.pod import Pod
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, annotations_of, dig
from kueue.objects.builtin import PODS
from kueue.objects.patches import clone

_PLACEMENT_PREFIXES = ("kueue.x-k8s.io/podset-", names.POD_INDEX_OFFSET)


class SinglePod(Adapter):
    resource = PODS

    def is_suspended(self, job: Json) -> bool:
        return Pod(job).is_gated

    def set_suspended(self, job: Json, suspended: bool) -> None:
        """Kubernetes lets a Pod gain a gate only when it is created."""
        for gate in validation.POD_GATES:
            (add_gate if suspended else drop_gate)(job, gate)

    def pod_sets(self, job: Json) -> list[PodSet]:
        return [PodSet(names.DEFAULT_POD_SET, template_of(job), 1)]

    def outcome(self, job: Json) -> Outcome | None:
        pod = Pod(job)
        return Outcome(pod.has_succeeded, pod.message) if pod.has_ended else None

    def pods_ready(self, job: Json) -> bool:
        return Pod(job).is_ready

    def problems(self, job: Json, old: Json | None) -> Iterator[FieldError]:
        return validation.problems(job, old)


def template_of(pod: Json) -> Json:
    """Its spec as its owner wrote it, and the annotations that bear on where it goes."""
    template = {"spec": clone(pod["spec"])}
    for gate in validation.POD_GATES:
        drop_gate(template, gate)
    if not template["spec"].get("schedulingGates"):
        template["spec"].pop("schedulingGates", None)
    if kept := {key: value for key, value in annotations_of(pod).items() if key.startswith(_PLACEMENT_PREFIXES)}:
        template["metadata"] = {"annotations": kept}
    return template


def same_node_constraints(workload: Workload, pod_sets: list[Json]) -> bool:
    """Whether the Pods may run in the same places. Of its spec, a gated Pod can change nothing else."""
    return list(map(_node_constraints, workload.pod_sets)) == list(map(_node_constraints, pod_sets))


def _node_constraints(pod_set: Json) -> list[object]:
    placed_by = (dig(pod_set, "template", "spec", name) for name in ("nodeSelector", "affinity", "tolerations"))
    return [part or None for part in (*placed_by, pod_set.get("topologyRequest"))]

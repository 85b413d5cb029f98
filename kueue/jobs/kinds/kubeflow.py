"""Kubeflow's MPIJob and the kinds of its first training operator, which differ only in their roles."""

from kueue.api.frameworks import FRAMEWORKS
from kueue.jobs.adapter import Outcome, PodSet, Ranks
from kueue.jobs.kinds.common import SuspendFieldAdapter, or_default, outcome_by_conditions
from kueue.objects import Json, dig
from kueue.objects.conditions import is_true

# For each framework, the field of the spec that holds its roles, and their order.
ROWS = {
    "kubeflow.org/mpijob": ("mpiReplicaSpecs", ("launcher", "worker")),
    "kubeflow.org/pytorchjob": ("pytorchReplicaSpecs", ("master", "worker")),
    "kubeflow.org/paddlejob": ("paddleReplicaSpecs", ("master", "worker")),
    "kubeflow.org/xgboostjob": ("xgbReplicaSpecs", ("master", "worker")),
    "kubeflow.org/tfjob": ("tfReplicaSpecs", ("chief", "master", "ps", "worker", "evaluator")),
    "kubeflow.org/jaxjob": ("jaxReplicaSpecs", ("worker",)),
}


class KubeflowJob(SuspendFieldAdapter):
    suspend_path = ("spec", "runPolicy", "suspend")

    def __init__(self, framework: str) -> None:
        self.resource = FRAMEWORKS[framework]
        self._field, self._order = ROWS[framework]

    def pod_sets(self, job: Json) -> list[PodSet]:
        # The operator takes a role in any case of letters, and runs one that is not in the row too.
        roles = sorted(job["spec"][self._field].items(), key=lambda item: self._place(item[0].lower()))
        return [
            PodSet(role.lower(), spec["template"], or_default(spec.get("replicas"), 1), ranks=_ranks(job, role))
            for role, spec in roles
        ]

    def outcome(self, job: Json) -> Outcome | None:
        return outcome_by_conditions(job, "Succeeded")

    def pods_ready(self, job: Json) -> bool:
        return is_true(job, "Running")

    def pod_priority_class(self, job: Json) -> str | None:
        return dig(job, "spec", "runPolicy", "schedulingPolicy", "priorityClass") or None

    def _place(self, role: str) -> tuple[int, str]:
        return self._order.index(role) if role in self._order else len(self._order), role


def _ranks(job: Json, role: str) -> Ranks:
    after_launcher = role == "Worker" and job["spec"].get("runLauncherAsWorker")
    return Ranks("training.kubeflow.org/replica-index", offset=1 if after_launcher else 0)

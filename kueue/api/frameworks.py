"""The job kinds that `integrations.frameworks` can name."""

from collections.abc import Collection

from kueue.objects import Resource
from kueue.objects.builtin import DEPLOYMENTS, JOBS, PODS

FRAMEWORKS: dict[str, Resource] = {
    "batch/job": JOBS,
    "jobset.x-k8s.io/jobset": Resource("jobset.x-k8s.io", "v1alpha2", "jobsets", "JobSet"),
    "kubeflow.org/mpijob": Resource("kubeflow.org", "v2beta1", "mpijobs", "MPIJob"),
    "kubeflow.org/pytorchjob": Resource("kubeflow.org", "v1", "pytorchjobs", "PyTorchJob"),
    "kubeflow.org/paddlejob": Resource("kubeflow.org", "v1", "paddlejobs", "PaddleJob"),
    "kubeflow.org/xgboostjob": Resource("kubeflow.org", "v1", "xgboostjobs", "XGBoostJob"),
    "kubeflow.org/tfjob": Resource("kubeflow.org", "v1", "tfjobs", "TFJob"),
    "kubeflow.org/jaxjob": Resource("kubeflow.org", "v1", "jaxjobs", "JAXJob"),
    "trainer.kubeflow.org/trainjob": Resource("trainer.kubeflow.org", "v1alpha1", "trainjobs", "TrainJob"),
    "ray.io/raycluster": Resource("ray.io", "v1", "rayclusters", "RayCluster"),
    "ray.io/rayjob": Resource("ray.io", "v1", "rayjobs", "RayJob"),
    "ray.io/rayservice": Resource("ray.io", "v1", "rayservices", "RayService"),
    "workload.codeflare.dev/appwrapper": Resource("workload.codeflare.dev", "v1beta2", "appwrappers", "AppWrapper"),
    "sparkoperator.k8s.io/sparkapplication": Resource(
        "sparkoperator.k8s.io", "v1beta2", "sparkapplications", "SparkApplication"
    ),
    "pod": PODS,
    "deployment": DEPLOYMENTS,
    "statefulset": Resource("apps", "v1", "statefulsets", "StatefulSet"),
    "leaderworkerset.x-k8s.io/leaderworkerset": Resource(
        "leaderworkerset.x-k8s.io", "v1", "leaderworkersets", "LeaderWorkerSet"
    ),
}

CLUSTER_TRAINING_RUNTIMES = Resource(
    "trainer.kubeflow.org", "v1alpha1", "clustertrainingruntimes", "ClusterTrainingRuntime", namespaced=False
)
TRAINING_RUNTIMES = Resource("trainer.kubeflow.org", "v1alpha1", "trainingruntimes", "TrainingRuntime")

# The other kinds on which a job's Pods depend.
READS = {
    FRAMEWORKS["trainer.kubeflow.org/trainjob"]: (CLUSTER_TRAINING_RUNTIMES, TRAINING_RUNTIMES),
    FRAMEWORKS["ray.io/rayjob"]: (FRAMEWORKS["ray.io/raycluster"],),
    FRAMEWORKS["ray.io/rayservice"]: (FRAMEWORKS["ray.io/raycluster"],),
}

# The shipped configuration enables every kind, or a job with the queue label would run outside quota in silence.
SHIPPED = tuple(FRAMEWORKS)

# These are queued by gating their Pods.
POD_PARENTS = ("deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset")


def with_pods(frameworks: Collection[str]) -> list[str]:
    """A parent needs its own Pods handled, even if plain ones are not queued."""
    implied = "pod" not in frameworks and any(name in POD_PARENTS for name in frameworks)
    return [*frameworks, "pod"] if implied else list(frameworks)

"""This module lists the built-in job kinds, which `integrations.frameworks` can name.

A built-in kind is one row here and one adapter under `kueue.jobs`. The row holds what is needed without reading a job:
the configuration's choices, the webhook entries, the RBAC rules and the chart's files are all derived from it. The
adapter holds everything that reads or edits a job, including how MultiKueue runs it on a worker cluster.
"""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass

from kueue.objects import Resource
from kueue.objects.builtin import DEPLOYMENTS, JOBS, PODS


@dataclass(frozen=True, slots=True)
class BuiltInKind:
    name: str
    resource: Resource
    # The adapter's class, as `module:Class`. It is given as text because the adapters import this module.
    adapter: str
    _: KW_ONLY
    # The other kinds on which a job's Pods depend. The manager watches them too.
    reads: tuple[Resource, ...] = ()
    # Whether the kind has no suspend field, and is queued by gating the Pods that it makes.
    is_pod_parent: bool = False
    # Whether the kind has both a suspend field and the scale subresource, which needs a webhook entry of its own.
    is_scalable: bool = False
    # Whether a job may change its size while it runs.
    can_be_elastic: bool = False
    # Whether AppWrapper's controller can count a wrapped job's Pods by itself.
    is_wrappable: bool = False
    # Whether the configuration shipped with 0.1.0 enabled the kind. `kueue.jobs.unadmitted` says why it matters.
    was_in_first_release: bool = True
    # Raise this whenever the adapter starts to give other pod sets for the same job. `kueue.jobs.inherited` then lets
    # the jobs that run at the upgrade keep the Workloads that they have.
    sizing_version: int = 1


CLUSTER_TRAINING_RUNTIMES = Resource(
    "trainer.kubeflow.org", "v1alpha1", "clustertrainingruntimes", "ClusterTrainingRuntime", namespaced=False
)
TRAINING_RUNTIMES = Resource("trainer.kubeflow.org", "v1alpha1", "trainingruntimes", "TrainingRuntime")
_RAY_CLUSTERS = Resource("ray.io", "v1", "rayclusters", "RayCluster")

BUILT_IN = (
    BuiltInKind("batch/job", JOBS, "kueue.jobs.kinds.batch:BatchJob", can_be_elastic=True, is_wrappable=True),
    BuiltInKind(
        "jobset.x-k8s.io/jobset",
        Resource("jobset.x-k8s.io", "v1alpha2", "jobsets", "JobSet"),
        "kueue.jobs.kinds.jobset:JobSet",
        is_wrappable=True,
    ),
    BuiltInKind(
        "kubeflow.org/mpijob",
        Resource("kubeflow.org", "v2beta1", "mpijobs", "MPIJob"),
        "kueue.jobs.kinds.kubeflow:MPIJob",
    ),
    BuiltInKind(
        "kubeflow.org/pytorchjob",
        Resource("kubeflow.org", "v1", "pytorchjobs", "PyTorchJob"),
        "kueue.jobs.kinds.kubeflow:PyTorchJob",
        is_scalable=True,
        is_wrappable=True,
        was_in_first_release=False,
    ),
    BuiltInKind(
        "kubeflow.org/paddlejob",
        Resource("kubeflow.org", "v1", "paddlejobs", "PaddleJob"),
        "kueue.jobs.kinds.kubeflow:PaddleJob",
        is_scalable=True,
        was_in_first_release=False,
    ),
    BuiltInKind(
        "kubeflow.org/xgboostjob",
        Resource("kubeflow.org", "v1", "xgboostjobs", "XGBoostJob"),
        "kueue.jobs.kinds.kubeflow:XGBoostJob",
        was_in_first_release=False,
    ),
    BuiltInKind(
        "kubeflow.org/tfjob",
        Resource("kubeflow.org", "v1", "tfjobs", "TFJob"),
        "kueue.jobs.kinds.kubeflow:TFJob",
        was_in_first_release=False,
    ),
    BuiltInKind(
        "kubeflow.org/jaxjob",
        Resource("kubeflow.org", "v1", "jaxjobs", "JAXJob"),
        "kueue.jobs.kinds.kubeflow:JAXJob",
        is_scalable=True,
        was_in_first_release=False,
    ),
    BuiltInKind(
        "trainer.kubeflow.org/trainjob",
        Resource("trainer.kubeflow.org", "v1alpha1", "trainjobs", "TrainJob"),
        "kueue.jobs.kinds.trainjob:TrainJob",
        reads=(CLUSTER_TRAINING_RUNTIMES, TRAINING_RUNTIMES),
    ),
    BuiltInKind(
        "ray.io/raycluster",
        _RAY_CLUSTERS,
        "kueue.jobs.kinds.ray:RayCluster",
        can_be_elastic=True,
        is_wrappable=True,
        sizing_version=2,
    ),
    BuiltInKind(
        "ray.io/rayjob",
        Resource("ray.io", "v1", "rayjobs", "RayJob"),
        "kueue.jobs.kinds.ray:RayJob",
        reads=(_RAY_CLUSTERS,),
        can_be_elastic=True,
        is_wrappable=True,
        sizing_version=2,
    ),
    BuiltInKind(
        "ray.io/rayservice",
        Resource("ray.io", "v1", "rayservices", "RayService"),
        "kueue.jobs.kinds.ray:RayService",
        reads=(_RAY_CLUSTERS,),
        can_be_elastic=True,
        sizing_version=2,
    ),
    BuiltInKind(
        "workload.codeflare.dev/appwrapper",
        Resource("workload.codeflare.dev", "v1beta2", "appwrappers", "AppWrapper"),
        "kueue.jobs.kinds.appwrapper:AppWrapper",
        sizing_version=2,
    ),
    BuiltInKind(
        "sparkoperator.k8s.io/sparkapplication",
        Resource("sparkoperator.k8s.io", "v1beta2", "sparkapplications", "SparkApplication"),
        "kueue.jobs.kinds.spark:SparkApplication",
        was_in_first_release=False,
        sizing_version=2,
    ),
    BuiltInKind("pod", PODS, "kueue.jobs.pods.single:SinglePod"),
    BuiltInKind("deployment", DEPLOYMENTS, "kueue.jobs.pods.parents:Deployment", is_pod_parent=True, is_wrappable=True),
    BuiltInKind(
        "statefulset",
        Resource("apps", "v1", "statefulsets", "StatefulSet"),
        "kueue.jobs.pods.parents:StatefulSet",
        is_pod_parent=True,
        is_wrappable=True,
    ),
    BuiltInKind(
        "leaderworkerset.x-k8s.io/leaderworkerset",
        Resource("leaderworkerset.x-k8s.io", "v1", "leaderworkersets", "LeaderWorkerSet"),
        "kueue.jobs.pods.parents:LeaderWorkerSet",
        is_pod_parent=True,
    ),
)

FRAMEWORKS: dict[str, Resource] = {each.name: each.resource for each in BUILT_IN}
READS = {each.resource: each.reads for each in BUILT_IN if each.reads}
POD_PARENTS = tuple(each.name for each in BUILT_IN if each.is_pod_parent)

# The shipped configuration enables every kind, or a job with the queue label would silently run outside quota.
SHIPPED = tuple(FRAMEWORKS)


def with_pods(frameworks: Collection[str]) -> list[str]:
    """Add `pod` if a parent of Pods is enabled. Its Pods must be handled even if plain Pods are not queued."""
    implied = "pod" not in frameworks and any(name in POD_PARENTS for name in frameworks)
    return [*frameworks, "pod"] if implied else list(frameworks)

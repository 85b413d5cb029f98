"""The job kinds that `integrations.frameworks` can name."""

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

IMPLEMENTED = ("batch/job",)

# Written by `make generate` from kueue/api/frameworks.py.
batch/job:
  group: batch
  resource: jobs
  kind: Job
jobset.x-k8s.io/jobset:
  group: jobset.x-k8s.io
  resource: jobsets
  kind: JobSet
kubeflow.org/mpijob:
  group: kubeflow.org
  resource: mpijobs
  kind: MPIJob
kubeflow.org/pytorchjob:
  group: kubeflow.org
  resource: pytorchjobs
  kind: PyTorchJob
kubeflow.org/paddlejob:
  group: kubeflow.org
  resource: paddlejobs
  kind: PaddleJob
kubeflow.org/xgboostjob:
  group: kubeflow.org
  resource: xgboostjobs
  kind: XGBoostJob
kubeflow.org/tfjob:
  group: kubeflow.org
  resource: tfjobs
  kind: TFJob
kubeflow.org/jaxjob:
  group: kubeflow.org
  resource: jaxjobs
  kind: JAXJob
trainer.kubeflow.org/trainjob:
  group: trainer.kubeflow.org
  resource: trainjobs
  kind: TrainJob
  reads:
  - clustertrainingruntimes
  - trainingruntimes
ray.io/raycluster:
  group: ray.io
  resource: rayclusters
  kind: RayCluster
ray.io/rayjob:
  group: ray.io
  resource: rayjobs
  kind: RayJob
  reads:
  - rayclusters
ray.io/rayservice:
  group: ray.io
  resource: rayservices
  kind: RayService
  reads:
  - rayclusters
workload.codeflare.dev/appwrapper:
  group: workload.codeflare.dev
  resource: appwrappers
  kind: AppWrapper
sparkoperator.k8s.io/sparkapplication:
  group: sparkoperator.k8s.io
  resource: sparkapplications
  kind: SparkApplication
pod:
  group: ''
  resource: pods
  kind: Pod
deployment:
  group: apps
  resource: deployments
  kind: Deployment
statefulset:
  group: apps
  resource: statefulsets
  kind: StatefulSet
leaderworkerset.x-k8s.io/leaderworkerset:
  group: leaderworkerset.x-k8s.io
  resource: leaderworkersets
  kind: LeaderWorkerSet

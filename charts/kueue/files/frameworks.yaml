# Written by `make generate` from kueue/api/frameworks.py.
batch/job:
  group: batch
  resource: jobs
  kind: Job
  implemented: true
jobset.x-k8s.io/jobset:
  group: jobset.x-k8s.io
  resource: jobsets
  kind: JobSet
  implemented: true
kubeflow.org/mpijob:
  group: kubeflow.org
  resource: mpijobs
  kind: MPIJob
  implemented: true
kubeflow.org/pytorchjob:
  group: kubeflow.org
  resource: pytorchjobs
  kind: PyTorchJob
  implemented: true
kubeflow.org/paddlejob:
  group: kubeflow.org
  resource: paddlejobs
  kind: PaddleJob
  implemented: true
kubeflow.org/xgboostjob:
  group: kubeflow.org
  resource: xgboostjobs
  kind: XGBoostJob
  implemented: true
kubeflow.org/tfjob:
  group: kubeflow.org
  resource: tfjobs
  kind: TFJob
  implemented: true
kubeflow.org/jaxjob:
  group: kubeflow.org
  resource: jaxjobs
  kind: JAXJob
  implemented: true
trainer.kubeflow.org/trainjob:
  group: trainer.kubeflow.org
  resource: trainjobs
  kind: TrainJob
  implemented: true
  reads:
  - clustertrainingruntimes
  - trainingruntimes
ray.io/raycluster:
  group: ray.io
  resource: rayclusters
  kind: RayCluster
  implemented: true
ray.io/rayjob:
  group: ray.io
  resource: rayjobs
  kind: RayJob
  implemented: true
  reads:
  - rayclusters
ray.io/rayservice:
  group: ray.io
  resource: rayservices
  kind: RayService
  implemented: true
  reads:
  - rayclusters
workload.codeflare.dev/appwrapper:
  group: workload.codeflare.dev
  resource: appwrappers
  kind: AppWrapper
  implemented: true
sparkoperator.k8s.io/sparkapplication:
  group: sparkoperator.k8s.io
  resource: sparkapplications
  kind: SparkApplication
  implemented: true
pod:
  group: ''
  resource: pods
  kind: Pod
  implemented: true
deployment:
  group: apps
  resource: deployments
  kind: Deployment
  implemented: true
statefulset:
  group: apps
  resource: statefulsets
  kind: StatefulSet
  implemented: true
leaderworkerset.x-k8s.io/leaderworkerset:
  group: leaderworkerset.x-k8s.io
  resource: leaderworkersets
  kind: LeaderWorkerSet
  implemented: true

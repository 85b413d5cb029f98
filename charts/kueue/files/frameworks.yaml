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
  implemented: false
kubeflow.org/mpijob:
  group: kubeflow.org
  resource: mpijobs
  kind: MPIJob
  implemented: false
kubeflow.org/pytorchjob:
  group: kubeflow.org
  resource: pytorchjobs
  kind: PyTorchJob
  implemented: false
kubeflow.org/paddlejob:
  group: kubeflow.org
  resource: paddlejobs
  kind: PaddleJob
  implemented: false
kubeflow.org/xgboostjob:
  group: kubeflow.org
  resource: xgboostjobs
  kind: XGBoostJob
  implemented: false
kubeflow.org/tfjob:
  group: kubeflow.org
  resource: tfjobs
  kind: TFJob
  implemented: false
kubeflow.org/jaxjob:
  group: kubeflow.org
  resource: jaxjobs
  kind: JAXJob
  implemented: false
trainer.kubeflow.org/trainjob:
  group: trainer.kubeflow.org
  resource: trainjobs
  kind: TrainJob
  implemented: false
ray.io/raycluster:
  group: ray.io
  resource: rayclusters
  kind: RayCluster
  implemented: false
ray.io/rayjob:
  group: ray.io
  resource: rayjobs
  kind: RayJob
  implemented: false
ray.io/rayservice:
  group: ray.io
  resource: rayservices
  kind: RayService
  implemented: false
workload.codeflare.dev/appwrapper:
  group: workload.codeflare.dev
  resource: appwrappers
  kind: AppWrapper
  implemented: false
sparkoperator.k8s.io/sparkapplication:
  group: sparkoperator.k8s.io
  resource: sparkapplications
  kind: SparkApplication
  implemented: false
pod:
  group: ''
  resource: pods
  kind: Pod
  implemented: false
deployment:
  group: apps
  resource: deployments
  kind: Deployment
  implemented: false
statefulset:
  group: apps
  resource: statefulsets
  kind: StatefulSet
  implemented: false
leaderworkerset.x-k8s.io/leaderworkerset:
  group: leaderworkerset.x-k8s.io
  resource: leaderworkersets
  kind: LeaderWorkerSet
  implemented: false

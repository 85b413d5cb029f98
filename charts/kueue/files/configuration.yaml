# Written by `make generate` from kueue/api/frameworks.py.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations:
  frameworks:
  - batch/job
  - jobset.x-k8s.io/jobset
  - kubeflow.org/mpijob
  - kubeflow.org/pytorchjob
  - kubeflow.org/paddlejob
  - kubeflow.org/xgboostjob
  - kubeflow.org/tfjob
  - kubeflow.org/jaxjob
  - trainer.kubeflow.org/trainjob
  - ray.io/raycluster
  - ray.io/rayjob
  - ray.io/rayservice
  - workload.codeflare.dev/appwrapper
  - sparkoperator.k8s.io/sparkapplication
  - pod
  - deployment
  - statefulset
  - leaderworkerset.x-k8s.io/leaderworkerset

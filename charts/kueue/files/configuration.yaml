# Written by `make generate` from kueue/api/frameworks.py.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations:
  frameworks:
  - batch/job
  - jobset.x-k8s.io/jobset
  - kubeflow.org/mpijob
  - trainer.kubeflow.org/trainjob
  - ray.io/raycluster
  - ray.io/rayjob
  - ray.io/rayservice
  - workload.codeflare.dev/appwrapper
  - pod
  - deployment
  - statefulset
  - leaderworkerset.x-k8s.io/leaderworkerset

# A team may hold eight GPUs at a time, for 0.01 GPU-hours a month: 36 GPU-seconds, so that you can watch it run out.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: budget-gpu
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: budget
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - name: budget-gpu
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 8}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: budget
  namespace: default
  annotations:
    kueue-py.io/budget: nvidia.com/gpu=0.01
    kueue-py.io/budget-period: month
    kueue-py.io/when-budget-spent: hold
spec:
  clusterQueue: budget

# Only the namespace `on-call` may use the class `incident`.
apiVersion: v1
kind: Namespace
metadata:
  name: on-call
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata:
  name: incident
  annotations:
    kueue-py.io/namespaces: on-call
value: 1000
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: urgent-gpu
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: urgent
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - name: urgent-gpu
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 8}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: urgent
  namespace: default
spec:
  clusterQueue: urgent
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: urgent
  namespace: on-call
spec:
  clusterQueue: urgent

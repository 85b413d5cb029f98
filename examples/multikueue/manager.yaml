# For the manager cluster: one queue over two workers, each of which has the queues of ../queues.yaml.
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueConfig
metadata:
  name: workers
spec:
  clusters: [worker-1, worker-2]  # Names of MultiKueueClusters.
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata:
  name: dispatch
spec:
  controllerName: kueue.x-k8s.io/multikueue
  parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: workers}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: anywhere
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: research
spec:
  namespaceSelector: {}
  admissionChecksStrategy:
    admissionChecks:
      - name: dispatch
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: anywhere
          resources:  # The sum of the workers' quotas.
            - {name: cpu, nominalQuota: 12}
            - {name: memory, nominalQuota: 48Gi}
---
# The workers need a namespace and a LocalQueue of the same names.
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: experiments
  namespace: default
spec:
  clusterQueue: research

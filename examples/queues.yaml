# Six CPUs for one team: four on machines that it can count on, and two more on cheap ones.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: on-demand
spec:
  nodeLabels:
    instance-type: on-demand
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: spot
spec:
  nodeLabels:
    instance-type: spot
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: research
spec:
  namespaceSelector: {}  # Every namespace. Without a selector, none.
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:  # Tried in this order.
        - name: on-demand
          resources:
            - {name: cpu, nominalQuota: 4}
            - {name: memory, nominalQuota: 16Gi}
        - name: spot
          resources:
            - {name: cpu, nominalQuota: 2}
            - {name: memory, nominalQuota: 8Gi}
---
# What a Job names in its kueue.x-k8s.io/queue-name label.
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: experiments
  namespace: default
spec:
  clusterQueue: research

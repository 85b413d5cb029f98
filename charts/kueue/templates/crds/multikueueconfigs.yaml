{{- /* Written by `make generate` from kueue/api. */ -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: multikueueconfigs.kueue.x-k8s.io
  {{- include "kueue.crdMetadata" (list . false) | nindent 2 }}
spec:
  group: kueue.x-k8s.io
  names:
    kind: MultiKueueConfig
    listKind: MultiKueueConfigList
    plural: multikueueconfigs
    singular: multikueueconfig
    shortNames:
    - mkconf
  scope: Cluster
  versions:
  - name: v1beta1
    served: true
    storage: false
    schema:
      openAPIV3Schema:
        description: The settings of an AdmissionCheck that sends Workloads to other clusters.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The worker clusters to use.
            properties:
              clusters:
                description: Names of MultiKueueClusters.
                items:
                  type: string
                maxItems: 20
                minItems: 1
                type: array
                x-kubernetes-list-type: set
            required:
            - clusters
            type: object
        type: object
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: The settings of an AdmissionCheck that sends Workloads to other clusters.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The worker clusters to use.
            properties:
              clusters:
                description: Names of MultiKueueClusters, in order of preference.
                items:
                  maxLength: 256
                  type: string
                maxItems: 20
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: a cluster is listed twice
                  rule: self.all(a, self.exists_one(b, a == b))
              quotaManagement:
                description: Automated derives the ClusterQueue's quota from the workers' quotas. Unset means Manual.
                enum:
                - Manual
                - Automated
                type: string
            required:
            - clusters
            type: object
        type: object

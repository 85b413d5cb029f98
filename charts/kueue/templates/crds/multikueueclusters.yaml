{{- /* Written by `make generate` from kueue/api. */ -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: multikueueclusters.kueue.x-k8s.io
  {{- include "kueue.crdMetadata" (list . true) | nindent 2 }}
spec:
  {{- include "kueue.conversion" . | nindent 2 }}
  group: kueue.x-k8s.io
  names:
    kind: MultiKueueCluster
    listKind: MultiKueueClusterList
    plural: multikueueclusters
    singular: multikueuecluster
    shortNames:
    - mkc
  scope: Cluster
  versions:
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Connected
      type: string
      jsonPath: .status.conditions[?(@.type=='Active')].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A worker cluster that Workloads can be sent to.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          status:
            description: The state of the connection.
            properties:
              conditions:
                description: Active says whether the worker cluster is connected, and if not, why.
                items:
                  description: One aspect of the object's present state.
                  properties:
                    type:
                      description: The aspect, in CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one CamelCase word for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    message:
                      description: A human-readable explanation. It may be empty.
                      maxLength: 32768
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The object's generation when this was written.
                      format: int64
                      minimum: 0
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
          spec:
            description: How to reach the worker cluster. v1beta2 has both fields under clusterSource.
            properties:
              kubeConfig:
                description: A kubeconfig for the worker cluster.
                properties:
                  locationType:
                    default: Secret
                    description: Secret reads the key `kubeconfig` of a Secret in the manager's namespace. Path reads a file in its Pod.
                    enum:
                    - Secret
                    - Path
                    type: string
                  location:
                    description: The Secret's name or the file's path. It is empty when clusterProfileRef is used.
                    type: string
                required:
                - location
                type: object
              clusterProfileRef:
                description: A ClusterProfile that says how to reach the worker cluster.
                properties:
                  name:
                    description: Its name, in the manager's namespace.
                    maxLength: 256
                    minLength: 1
                    type: string
                required:
                - name
                type: object
            required:
            - kubeConfig
            type: object
        type: object
  - name: v1beta2
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Connected
      type: string
      jsonPath: .status.conditions[?(@.type=='Active')].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A worker cluster that Workloads can be sent to.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          status:
            description: The state of the connection.
            properties:
              conditions:
                description: Active says whether the worker cluster is connected, and if not, why.
                items:
                  description: One aspect of the object's present state.
                  properties:
                    type:
                      description: The aspect, in CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one CamelCase word for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    message:
                      description: A human-readable explanation. It may be empty.
                      maxLength: 32768
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The object's generation when this was written.
                      format: int64
                      minimum: 0
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
          spec:
            description: How to reach the worker cluster.
            properties:
              clusterSource:
                description: Where the address and credentials come from.
                properties:
                  kubeConfig:
                    description: A kubeconfig for the worker cluster.
                    properties:
                      locationType:
                        default: Secret
                        description: Secret reads the key `kubeconfig` of a Secret in the manager's namespace. Path reads a file in its Pod.
                        enum:
                        - Secret
                        - Path
                        type: string
                      location:
                        description: The Secret's name or the file's path.
                        maxLength: 256
                        minLength: 1
                        type: string
                    required:
                    - location
                    type: object
                  clusterProfileRef:
                    description: A ClusterProfile that says how to reach the worker cluster.
                    properties:
                      name:
                        description: Its name, in the manager's namespace.
                        maxLength: 256
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set either kubeConfig or clusterProfileRef, and not both
                  rule: has(self.kubeConfig) != has(self.clusterProfileRef)
            required:
            - clusterSource
            type: object
        type: object

# Generated from the types in kueue/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisioningrequestconfigs.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ProvisioningRequestConfig
    listKind: ProvisioningRequestConfigList
    plural: provisioningrequestconfigs
    singular: provisioningrequestconfig
    shortNames:
    - prc
  scope: Cluster
  versions:
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    schema:
      openAPIV3Schema:
        description: The settings of an AdmissionCheck that asks the cluster autoscaler for nodes before a Workload starts.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to ask of the cluster autoscaler.
            properties:
              provisioningClassName:
                description: The autoscaler's way of provisioning, such as check-capacity.autoscaling.x-k8s.io.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              parameters:
                additionalProperties:
                  maxLength: 255
                  type: string
                description: Settings that are passed on to that class.
                maxProperties: 100
                type: object
              managedResources:
                description: Only pod sets that ask for one of these resources are provisioned for. Empty means all pod sets.
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              retryStrategy:
                description: How a failed request is tried again. The wait doubles each time.
                properties:
                  backoffLimitCount:
                    default: 3
                    description: How many retries are made before the Workload is deactivated.
                    format: int32
                    type: integer
                  backoffBaseSeconds:
                    default: 60
                    description: The wait before the first retry.
                    format: int32
                    type: integer
                  backoffMaxSeconds:
                    default: 1800
                    description: The longest wait.
                    format: int32
                    type: integer
                type: object
                default:
                  backoffLimitCount: 3
                  backoffBaseSeconds: 60
                  backoffMaxSeconds: 1800
              podSetUpdates:
                description: Changes that steer the Pods to the nodes that were provisioned for them.
                properties:
                  nodeSelector:
                    description: Entries to add to the Pods' node selector.
                    items:
                      description: One node selector entry, with a value that the provisioner supplies.
                      properties:
                        key:
                          description: The node label.
                          maxLength: 317
                          minLength: 1
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                          type: string
                        valueFromProvisioningClassDetail:
                          description: The key in the request's status.provisioningClassDetails that holds the value.
                          maxLength: 32768
                          minLength: 1
                          type: string
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              podSetMergePolicy:
                description: 'Which pod sets become one in the request: those with equal templates, or those that are equal in all that affects scheduling. Unset merges none.'
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                type: string
            required:
            - provisioningClassName
            type: object
        type: object
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: The settings of an AdmissionCheck that asks the cluster autoscaler for nodes before a Workload starts.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to ask of the cluster autoscaler.
            properties:
              provisioningClassName:
                description: The autoscaler's way of provisioning, such as check-capacity.autoscaling.x-k8s.io.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              parameters:
                additionalProperties:
                  maxLength: 255
                  type: string
                description: Settings that are passed on to that class.
                maxProperties: 100
                type: object
              managedResources:
                description: Only pod sets that ask for one of these resources are provisioned for. Empty means all pod sets.
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              retryStrategy:
                description: How a failed request is tried again. The wait doubles each time.
                properties:
                  backoffLimitCount:
                    default: 3
                    description: How many retries are made before the Workload is deactivated.
                    format: int32
                    type: integer
                  backoffBaseSeconds:
                    default: 60
                    description: The wait before the first retry.
                    format: int32
                    type: integer
                  backoffMaxSeconds:
                    default: 1800
                    description: The longest wait.
                    format: int32
                    type: integer
                type: object
                default:
                  backoffLimitCount: 3
                  backoffBaseSeconds: 60
                  backoffMaxSeconds: 1800
              podSetUpdates:
                description: Changes that steer the Pods to the nodes that were provisioned for them.
                properties:
                  nodeSelector:
                    description: Entries to add to the Pods' node selector.
                    items:
                      description: One node selector entry, with a value that the provisioner supplies.
                      properties:
                        key:
                          description: The node label.
                          maxLength: 317
                          minLength: 1
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                          type: string
                        valueFromProvisioningClassDetail:
                          description: The key in the request's status.provisioningClassDetails that holds the value.
                          maxLength: 32768
                          minLength: 1
                          type: string
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                type: object
              podSetMergePolicy:
                description: 'Which pod sets become one in the request: those with equal templates, or those that are equal in all that affects scheduling. Unset merges none.'
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                type: string
            required:
            - provisioningClassName
            type: object
        type: object

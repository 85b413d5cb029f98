# Generated from the types in kueue/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadpriorityclasses.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: WorkloadPriorityClass
    listKind: WorkloadPriorityClassList
    plural: workloadpriorityclasses
    singular: workloadpriorityclass
    shortNames:
    - wpc
  scope: Cluster
  versions:
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    additionalPrinterColumns:
    - name: Value
      type: integer
      jsonPath: .value
    schema:
      openAPIV3Schema:
        description: A named priority for queueing and preemption, which leaves the Pods' own priority alone. A job names it in the label kueue.x-k8s.io/priority-class.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          value:
            description: Higher values are admitted first and preempted last.
            format: int32
            type: integer
          description:
            description: A human-readable note on when to use this class.
            type: string
        required:
        - value
        type: object
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Value
      type: integer
      jsonPath: .value
    schema:
      openAPIV3Schema:
        description: A named priority for queueing and preemption, which leaves the Pods' own priority alone. A job names it in the label kueue.x-k8s.io/priority-class.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          value:
            description: Higher values are admitted first and preempted last.
            format: int32
            type: integer
          description:
            description: A human-readable note on when to use this class.
            maxLength: 2048
            type: string
        required:
        - value
        type: object

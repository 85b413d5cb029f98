# `namespace` moves every object, but this binding must be beside the Role that it names.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: keep-auth-reader-in-kube-system
target:
  kind: RoleBinding
  name: kueue-visibility-server-auth-reader
patch: |-
  - op: replace
    path: /metadata/namespace
    value: kube-system
---
# kustomize does not know that these kinds have no namespace.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: keep-flow-control-cluster-scoped
target:
  group: flowcontrol.apiserver.k8s.io
  name: kueue-visibility
patch: |-
  - op: remove
    path: /metadata/namespace
---
# `namespace` misses that binding's subject, and wherever the namespace is a part of a string or an item of a list.
apiVersion: builtin
kind: ReplacementTransformer
metadata:
  name: follow-namespace
replacements:
  - source:
      kind: ServiceAccount
      name: kueue-controller-manager
      fieldPath: metadata.namespace
    targets:
      - select:
          kind: RoleBinding
          name: kueue-visibility-server-auth-reader
        fieldPaths:
          - subjects.0.namespace
      - select:
          name: kueue-(mutating|validating)-webhook-configuration
        fieldPaths:
          - webhooks.*.matchConditions.[name=needs-review].expression
        options: {delimiter: ":", index: 2}
      - select:
          name: kueue-(mutating|validating)-webhook-configuration
        fieldPaths:
          - webhooks.*.namespaceSelector.matchExpressions.0.values.1
      - select:
          labelSelector: app.kubernetes.io/name=kueue
          annotationSelector: cert-manager.io/inject-ca-from
        fieldPaths:
          - metadata.annotations.[cert-manager.io/inject-ca-from]
        options: {delimiter: /, index: 0}
      - select:
          kind: Certificate
          name: kueue-serving-cert
        fieldPaths:
          - spec.dnsNames.*
        options: {delimiter: ., index: 1}
      - select:
          kind: ServiceMonitor
          name: kueue-controller-manager-metrics-monitor
        fieldPaths:
          - spec.endpoints.0.tlsConfig.serverName
        options: {delimiter: ., index: 1}

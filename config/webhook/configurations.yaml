# Written by `make generate` from charts/kueue.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: kueue-mutating-webhook-configuration
  labels:
    app.kubernetes.io/name: kueue
    app.kubernetes.io/instance: kueue
    app.kubernetes.io/component: webhook
    app.kubernetes.io/part-of: kueue
    app.kubernetes.io/version: '0.1.0'
    app.kubernetes.io/managed-by: kustomize
webhooks:
- name: mclusterqueue.kb.io
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      port: 443
      path: /mutate-kueue-x-k8s-io-v1beta2-clusterqueue
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - clusterqueues
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != "system:serviceaccount:kueue-system:kueue-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: mcohort.kb.io
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      port: 443
      path: /mutate-kueue-x-k8s-io-v1beta2-cohort
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - cohorts
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != "system:serviceaccount:kueue-system:kueue-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: mresourceflavor.kb.io
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      port: 443
      path: /mutate-kueue-x-k8s-io-v1beta2-resourceflavor
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - resourceflavors
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != "system:serviceaccount:kueue-system:kueue-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: mworkload.kb.io
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      port: 443
      path: /mutate-kueue-x-k8s-io-v1beta2-workload
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - workloads
    operations:
    - CREATE
    scope: '*'
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != "system:serviceaccount:kueue-system:kueue-controller-manager"
  - name: may-change
    expression: type(object.?spec.?podSets.orValue(null)) == list && object.spec.podSets.exists(podSet, type(podSet) == map && has(podSet.minCount))
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: mjob.kb.io
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      port: 443
      path: /mutate-batch-v1-job
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != "system:serviceaccount:kueue-system:kueue-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: kueue-unlabelled-mutating-webhook-configuration
  labels:
    app.kubernetes.io/name: kueue
    app.kubernetes.io/instance: kueue
    app.kubernetes.io/component: webhook
    app.kubernetes.io/part-of: kueue
    app.kubernetes.io/version: '0.1.0'
    app.kubernetes.io/managed-by: kustomize
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kueue-validating-webhook-configuration
  labels:
    app.kubernetes.io/name: kueue
    app.kubernetes.io/instance: kueue
    app.kubernetes.io/component: webhook
    app.kubernetes.io/part-of: kueue
    app.kubernetes.io/version: '0.1.0'
    app.kubernetes.io/managed-by: kustomize
webhooks:
- name: vclusterqueue.kb.io
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      port: 443
      path: /validate-kueue-x-k8s-io-v1beta2-clusterqueue
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - clusterqueues
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != "system:serviceaccount:kueue-system:kueue-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
- name: vcohort.kb.io
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      port: 443
      path: /validate-kueue-x-k8s-io-v1beta2-cohort
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - cohorts
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != "system:serviceaccount:kueue-system:kueue-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
- name: vlocalqueue.kb.io
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      port: 443
      path: /validate-kueue-x-k8s-io-v1beta2-localqueue
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - localqueues
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != "system:serviceaccount:kueue-system:kueue-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Ignore
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
- name: vresourceflavor.kb.io
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      port: 443
      path: /validate-kueue-x-k8s-io-v1beta2-resourceflavor
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - resourceflavors
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != "system:serviceaccount:kueue-system:kueue-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
- name: vworkload.kb.io
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      port: 443
      path: /validate-kueue-x-k8s-io-v1beta2-workload
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - workloads
    - workloads/status
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != "system:serviceaccount:kueue-system:kueue-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
- name: vjob.kb.io
  clientConfig:
    service:
      name: kueue-webhook-service
      namespace: kueue-system
      port: 443
      path: /validate-batch-v1-job
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  matchConditions:
  - name: not-the-manager
    expression: request.userInfo.username != "system:serviceaccount:kueue-system:kueue-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kueue-unlabelled-validating-webhook-configuration
  labels:
    app.kubernetes.io/name: kueue
    app.kubernetes.io/instance: kueue
    app.kubernetes.io/component: webhook
    app.kubernetes.io/part-of: kueue
    app.kubernetes.io/version: '0.1.0'
    app.kubernetes.io/managed-by: kustomize

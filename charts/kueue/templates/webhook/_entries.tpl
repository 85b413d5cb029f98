{{- /* Written by `make generate` from kueue/install/webhooks.py. */ -}}
{{- define "kueue.webhooks.mutating" }}
{{- $name := include "kueue.fullname" . }}
{{- $frameworks := include "kueue.frameworks" . | fromYamlArray }}
- name: mclusterqueue.kb.io
  clientConfig:
    service:
      name: '{{ $name }}-webhook-service'
      namespace: '{{ $.Release.Namespace }}'
      port: {{ (first .Values.webhookService.ports).port }}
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
    expression: request.userInfo.username != "system:serviceaccount:{{ $.Release.Namespace }}:{{ $name }}-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
  reinvocationPolicy: {{ .Values.mutatingWebhook.reinvocationPolicy }}
- name: mcohort.kb.io
  clientConfig:
    service:
      name: '{{ $name }}-webhook-service'
      namespace: '{{ $.Release.Namespace }}'
      port: {{ (first .Values.webhookService.ports).port }}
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
    expression: request.userInfo.username != "system:serviceaccount:{{ $.Release.Namespace }}:{{ $name }}-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
  reinvocationPolicy: {{ .Values.mutatingWebhook.reinvocationPolicy }}
- name: mresourceflavor.kb.io
  clientConfig:
    service:
      name: '{{ $name }}-webhook-service'
      namespace: '{{ $.Release.Namespace }}'
      port: {{ (first .Values.webhookService.ports).port }}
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
    expression: request.userInfo.username != "system:serviceaccount:{{ $.Release.Namespace }}:{{ $name }}-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
  reinvocationPolicy: {{ .Values.mutatingWebhook.reinvocationPolicy }}
- name: mworkload.kb.io
  clientConfig:
    service:
      name: '{{ $name }}-webhook-service'
      namespace: '{{ $.Release.Namespace }}'
      port: {{ (first .Values.webhookService.ports).port }}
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
    expression: request.userInfo.username != "system:serviceaccount:{{ $.Release.Namespace }}:{{ $name }}-controller-manager"
  - name: may-change
    expression: type(object.?spec.?podSets.orValue(null)) == list && object.spec.podSets.exists(podSet, type(podSet) == map && has(podSet.minCount))
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
  reinvocationPolicy: {{ .Values.mutatingWebhook.reinvocationPolicy }}
{{- if has "batch/job" $frameworks }}
- name: mjob.kb.io
  clientConfig:
    service:
      name: '{{ $name }}-webhook-service'
      namespace: '{{ $.Release.Namespace }}'
      port: {{ (first .Values.webhookService.ports).port }}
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
    expression: request.userInfo.username != "system:serviceaccount:{{ $.Release.Namespace }}:{{ $name }}-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
  reinvocationPolicy: {{ .Values.mutatingWebhook.reinvocationPolicy }}
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - '{{ $.Release.Namespace }}'
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
{{- end }}
{{- end }}

{{- define "kueue.webhooks.validating" }}
{{- $name := include "kueue.fullname" . }}
{{- $frameworks := include "kueue.frameworks" . | fromYamlArray }}
- name: vclusterqueue.kb.io
  clientConfig:
    service:
      name: '{{ $name }}-webhook-service'
      namespace: '{{ $.Release.Namespace }}'
      port: {{ (first .Values.webhookService.ports).port }}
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
    expression: request.userInfo.username != "system:serviceaccount:{{ $.Release.Namespace }}:{{ $name }}-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
- name: vcohort.kb.io
  clientConfig:
    service:
      name: '{{ $name }}-webhook-service'
      namespace: '{{ $.Release.Namespace }}'
      port: {{ (first .Values.webhookService.ports).port }}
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
    expression: request.userInfo.username != "system:serviceaccount:{{ $.Release.Namespace }}:{{ $name }}-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
- name: vlocalqueue.kb.io
  clientConfig:
    service:
      name: '{{ $name }}-webhook-service'
      namespace: '{{ $.Release.Namespace }}'
      port: {{ (first .Values.webhookService.ports).port }}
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
    expression: request.userInfo.username != "system:serviceaccount:{{ $.Release.Namespace }}:{{ $name }}-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Ignore
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
- name: vresourceflavor.kb.io
  clientConfig:
    service:
      name: '{{ $name }}-webhook-service'
      namespace: '{{ $.Release.Namespace }}'
      port: {{ (first .Values.webhookService.ports).port }}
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
    expression: request.userInfo.username != "system:serviceaccount:{{ $.Release.Namespace }}:{{ $name }}-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
- name: vworkload.kb.io
  clientConfig:
    service:
      name: '{{ $name }}-webhook-service'
      namespace: '{{ $.Release.Namespace }}'
      port: {{ (first .Values.webhookService.ports).port }}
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
    expression: request.userInfo.username != "system:serviceaccount:{{ $.Release.Namespace }}:{{ $name }}-controller-manager"
  matchPolicy: Equivalent
  failurePolicy: Fail
  timeoutSeconds: 10
  sideEffects: None
  admissionReviewVersions:
  - v1
{{- if has "batch/job" $frameworks }}
- name: vjob.kb.io
  clientConfig:
    service:
      name: '{{ $name }}-webhook-service'
      namespace: '{{ $.Release.Namespace }}'
      port: {{ (first .Values.webhookService.ports).port }}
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
    expression: request.userInfo.username != "system:serviceaccount:{{ $.Release.Namespace }}:{{ $name }}-controller-manager"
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
      - '{{ $.Release.Namespace }}'
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
{{- end }}
{{- end }}

{{- $name := include "kueue.fullname" . }}
{{- $pods := .Values.controllerManager }}
{{- /* The test has its own account, because the webhooks are not called for the manager's. */}}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-weight" "-1" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kueue.metadata" (list . "test" "test") | nindent 2 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "kueue.clusterMetadata" (list . "test" "test") | nindent 2 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues]
    resourceNames: [kueue-helm-test]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "kueue.clusterMetadata" (list . "test" "test") | nindent 2 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}-test
subjects:
  - kind: ServiceAccount
    name: {{ $name }}-test
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: v1
kind: Pod
metadata:
  {{- include "kueue.metadata" (list . "test" "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  restartPolicy: Never
  serviceAccountName: {{ $name }}-test
  containers:
    - name: test
      image: {{ include "kueue.image" . }}
      imagePullPolicy: {{ $pods.manager.image.pullPolicy }}
      command: [python3, -m, kueue.install.smoke{{ if include "kueue.servesVisibility" . }}, --visibility{{ end }}]
      terminationMessagePolicy: FallbackToLogsOnError
      {{- with $pods.manager.containerSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with $pods.manager.podSecurityContext }}
  securityContext:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
  {{- with get $pods $field }}
  {{ $field }}:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}

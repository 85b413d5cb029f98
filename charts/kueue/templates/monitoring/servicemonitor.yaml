{{- if .Values.enablePrometheus }}
{{- $name := include "kueue.fullname" . }}
{{- $monitor := .Values.metrics.serviceMonitor -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "kueue.metadata" (list . "monitoring" "controller-manager-metrics-monitor") | nindent 2 }}
    {{- with $monitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "kueue.selector" (list . "metrics-service") | nindent 6 }}
  endpoints:
    - port: {{ (first .Values.metricsService.ports).name | quote }}
      path: /metrics
      scheme: https
      {{- with $monitor.interval }}
      interval: {{ quote . }}
      {{- end }}
      {{- with $monitor.authorization }}
      authorization:
        {{- toYaml . | nindent 8 }}
      {{- else }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
      tlsConfig:
        {{- with $monitor.tlsConfig }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        serverName: {{ $name }}-controller-manager-metrics-service.{{ .Release.Namespace }}.svc
        ca:
          secret:
            name: {{ $name }}-webhook-server-cert
            key: ca.crt
        {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "kueue.metadata" (list . "monitoring" "prometheus-k8s") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [endpoints, pods, services]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "kueue.metadata" (list . "monitoring" "prometheus-k8s") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-prometheus-k8s
subjects:
  - kind: ServiceAccount
    name: {{ .Values.metrics.prometheusServiceAccount | quote }}
    namespace: {{ .Values.metrics.prometheusNamespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "kueue.clusterMetadata" (list . "monitoring" "prometheus-metrics-reader") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}-metrics-reader
subjects:
  - kind: ServiceAccount
    name: {{ .Values.metrics.prometheusServiceAccount | quote }}
    namespace: {{ .Values.metrics.prometheusNamespace | quote }}
{{- end }}

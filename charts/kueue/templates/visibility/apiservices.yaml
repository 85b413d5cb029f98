{{- /* An APIService that nobody serves keeps every namespace in the cluster from being deleted. */}}
{{- if include "kueue.servesVisibility" . }}
{{- range $version := list "v1beta1" "v1beta2" }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ $version }}.visibility.kueue.x-k8s.io
  labels:
    {{- include "kueue.labels" (list $ "visibility") | nindent 4 }}
  {{- if $.Values.enableCertManager }}
  annotations:
    {{- include "kueue.injectCA" $ | nindent 4 }}
  {{- end }}
spec:
  group: visibility.kueue.x-k8s.io
  version: {{ $version }}
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: {{ include "kueue.fullname" $ }}-visibility-server
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}

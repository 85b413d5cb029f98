{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "kueue.metadata" (list . "controller" "controller") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "kueue.selector" (list . "controller") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- /* No selector can name the API server, so its ports are open to all. */}}
    - ports:
        - port: webhook-server
        - port: visibility
    - ports:
        - port: metrics
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ .Values.metrics.prometheusNamespace | quote }}
{{- end }}

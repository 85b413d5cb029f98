{{- $service := .Values.webhookService -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "kueue.metadata" (list . "webhook-service" "webhook-service") | nindent 2 }}
spec:
  type: {{ $service.type }}
  {{- if $service.ipDualStack.enabled }}
  ipFamilyPolicy: {{ $service.ipDualStack.ipFamilyPolicy }}
  ipFamilies:
    {{- toYaml $service.ipDualStack.ipFamilies | nindent 4 }}
  {{- end }}
  selector:
    {{- include "kueue.selector" (list . "controller") | nindent 4 }}
  ports:
    {{- toYaml $service.ports | nindent 4 }}

apiVersion: v1
kind: Service
metadata:
  {{- include "kueue.metadata" (list . "metrics-service" "controller-manager-metrics-service") | nindent 2 }}
    {{- with .Values.metricsService.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .Values.metricsService.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.metricsService.type }}
  selector:
    {{- include "kueue.selector" (list . "controller") | nindent 4 }}
  ports:
    {{- toYaml .Values.metricsService.ports | nindent 4 }}

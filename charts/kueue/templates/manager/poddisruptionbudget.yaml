{{- if .Values.controllerManager.podDisruptionBudget.enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "kueue.metadata" (list . "controller" "manager-pdb") | nindent 2 }}
spec:
  minAvailable: {{ .Values.controllerManager.podDisruptionBudget.minAvailable }}
  selector:
    matchLabels:
      {{- include "kueue.selector" (list . "controller") | nindent 6 }}
{{- end }}

apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kueue.metadata" (list . "controller" "manager-config") | nindent 2 }}
data:
  controller_manager_config.yaml: |
    {{- include "kueue.config" . | nindent 4 }}

{{- if .Values.enableVisibilityAuthReaderRoleBinding -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: kube-system
  {{- include "kueue.clusterMetadata" (list . "visibility" "visibility-server-auth-reader") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
  {{- include "kueue.managerSubject" . | nindent 2 }}
{{- end }}

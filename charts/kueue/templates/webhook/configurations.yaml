{{- range $kind := list "Mutating" "Validating" }}
{{- $annotations := (get $.Values (print (lower $kind) "Webhook")).annotations | default dict }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  {{- include "kueue.clusterMetadata" (list $ "webhook" (print (lower $kind) "-webhook-configuration")) | nindent 2 }}
  {{- with merge (ternary (include "kueue.injectCA" $ | fromYaml) dict $.Values.enableCertManager) $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  {{- include (print "kueue.webhooks." (lower $kind)) $ | trim | nindent 2 }}
{{- /* The manager fills this one, for the namespaces where jobs without the queue label matter. It copies the CA. */}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  {{- include "kueue.clusterMetadata" (list $ "webhook" (print "unlabelled-" (lower $kind) "-webhook-configuration")) | nindent 2 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

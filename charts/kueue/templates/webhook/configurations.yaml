{{- range $kind := list "Mutating" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  {{- include "kueue.clusterMetadata" (list $ "webhook" (print (lower $kind) "-webhook-configuration")) | nindent 2 }}
  {{- if $.Values.enableCertManager }}
  annotations:
    {{- include "kueue.injectCA" $ | nindent 4 }}
  {{- end }}
webhooks:
  {{- include (print "kueue.webhooks." (lower $kind)) $ | trim | nindent 2 }}
{{- /* The manager fills this one, for the namespaces where jobs without the queue label matter. */}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  {{- include "kueue.clusterMetadata" (list $ "webhook" (print "unlabelled-" (lower $kind) "-webhook-configuration")) | nindent 2 }}
{{- end }}

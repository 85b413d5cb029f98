{{- $name := include "kueue.fullname" . }}
{{- if (include "kueue.config" . | fromYaml).internalCertManagement.enable -}}
{{- /* The manager fills it. With no data rendered, an upgrade keeps the CA. */ -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "kueue.metadata" (list . "certificate" "webhook-server-cert") | nindent 2 }}
{{- else if .Values.enableCertManager -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "kueue.metadata" (list . "certificate" "serving-cert") | nindent 2 }}
spec:
  secretName: {{ $name }}-webhook-server-cert
  dnsNames:
    {{- range list "webhook-service" "controller-manager-metrics-service" "visibility-server" }}
    - {{ $name }}-{{ . }}.{{ $.Release.Namespace }}.svc
    - {{ $name }}-{{ . }}.{{ $.Release.Namespace }}.svc.{{ $.Values.kubernetesClusterDomain }}
    {{- end }}
  issuerRef:
    {{- .Values.certManager.issuerRef | default (dict "kind" "Issuer" "name" (print $name "-ca-issuer")) | toYaml | nindent 4 }}
{{- if not .Values.certManager.issuerRef }}
{{- /* A lasting CA. A self-signed serving certificate would be distrusted at each renewal, until the Pods saw it. */}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "kueue.metadata" (list . "certificate" "ca-issuer") | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "kueue.metadata" (list . "certificate" "ca") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  privateKey:
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: {{ $name }}-selfsigned-issuer
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "kueue.metadata" (list . "certificate" "selfsigned-issuer") | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}

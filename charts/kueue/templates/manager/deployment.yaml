{{- $name := include "kueue.fullname" . }}
{{- $config := include "kueue.config" . | fromYaml }}
{{- $ports := include "kueue.ports" . | fromYaml }}
{{- $selector := include "kueue.selector" (list . "controller") }}
{{- $pods := .Values.controllerManager }}
{{- $manager := $pods.manager }}
{{- $mountsCertificate := not $config.internalCertManagement.enable -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- /* Not Kueue's name: over that Deployment, an upgrade would fail on the immutable selector. */}}
  {{- include "kueue.metadata" (list . "controller" "controller") | nindent 2 }}
spec:
  replicas: {{ $pods.replicas }}
  {{- /* Time for a ready Pod to become an endpoint of its Services on every node. */}}
  minReadySeconds: 2
  {{- with $pods.strategy }}
  strategy:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kueue.labels" (list . "controller") | nindent 8 }}
        {{- with $manager.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        checksum/config: {{ include "kueue.config" . | sha256sum | quote }}
        {{- with $manager.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}-controller-manager
      containers:
        - name: manager
          image: {{ include "kueue.image" . }}
          imagePullPolicy: {{ $manager.image.pullPolicy }}
          command: [kueue, manager]
          args:
            - --config=/etc/kueue/controller_manager_config.yaml
            - --zap-log-level={{ $manager.logLevel }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: KUEUE_NAME_PREFIX
              value: {{ $name | quote }}
          ports:
            - name: webhook-server
              containerPort: {{ $ports.webhook }}
              protocol: TCP
            - name: visibility
              containerPort: {{ $ports.visibility }}
              protocol: TCP
            {{- with $ports.metrics }}
            - name: metrics
              containerPort: {{ . }}
              protocol: TCP
            {{- end }}
            - name: health
              containerPort: {{ $ports.health }}
              protocol: TCP
          readinessProbe:
            httpGet:
              path: {{ ($config.health).readinessEndpointName | default "/readyz" | quote }}
              port: health
            {{- with $pods.readinessProbe }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          livenessProbe:
            httpGet:
              path: {{ ($config.health).livenessEndpointName | default "/healthz" | quote }}
              port: health
            {{- with $pods.livenessProbe }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with $manager.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with $manager.containerSecurityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            {{- if $mountsCertificate }}
            - name: cert
              mountPath: {{ ($config.webhook).certDir | default "/tmp/k8s-webhook-server/serving-certs" | quote }}
              readOnly: true
            {{- end }}
            - name: manager-config
              mountPath: /etc/kueue
              readOnly: true
      volumes:
        {{- if $mountsCertificate }}
        - name: cert
          secret:
            secretName: {{ $name }}-webhook-server-cert
        {{- end }}
        - name: manager-config
          configMap:
            name: {{ $name }}-manager-config
      {{- with $manager.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $manager.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- if $pods.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with $pods.dnsPolicy | default (and $pods.hostNetwork "ClusterFirstWithHostNet") }}
      dnsPolicy: {{ . }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $pods $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- with $pods.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        {{- $own := dict "labelSelector" (dict "matchLabels" (fromYaml $selector)) }}
        - {{ hasKey . "labelSelector" | ternary . (merge $own .) | toYaml | nindent 10 | trim }}
        {{- end }}
      {{- end }}

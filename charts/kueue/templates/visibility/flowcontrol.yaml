{{- if .Values.enableVisibilityAPF -}}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  {{- include "kueue.clusterMetadata" (list . "visibility" "visibility") | nindent 2 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 10
    lendablePercent: 90
    limitResponse:
      type: Queue
      queuing:
        queues: 16
        handSize: 4
        queueLengthLimit: 50
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  {{- include "kueue.clusterMetadata" (list . "visibility" "visibility") | nindent 2 }}
spec:
  {{- /* Ahead of the built-in `service-accounts`, at 9000, so that it holds for programs as for people. */}}
  matchingPrecedence: 8900
  priorityLevelConfiguration:
    name: {{ include "kueue.fullname" . }}-visibility
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: Group
          group:
            name: system:authenticated
      resourceRules:
        - apiGroups: [visibility.kueue.x-k8s.io]
          resources: ["*"]
          verbs: ["*"]
          namespaces: ["*"]
          clusterScope: true
{{- end }}

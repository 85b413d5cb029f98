apiVersion: v1
kind: Service
metadata:
  {{- include "kueue.metadata" (list . "visibility-service" "visibility-server") | nindent 2 }}
spec:
  selector:
    {{- include "kueue.selector" (list . "controller") | nindent 4 }}
  ports:
    - name: https
      port: 443
      protocol: TCP
      targetPort: visibility

# Holds Kueue's Deployment at zero replicas; applying Kueue's own manifests brings it back. The object is whole
# because an apply drops what the same field manager applied before, and it has Kueue's selector because that is
# immutable. No Pod is ever made from the template.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kueue-controller-manager
  namespace: kueue-system
  labels:
    app.kubernetes.io/name: kueue
    app.kubernetes.io/instance: kueue
    app.kubernetes.io/component: retired-controller
    app.kubernetes.io/part-of: kueue
    app.kubernetes.io/managed-by: kustomize
spec:
  replicas: 0
  selector:
    matchLabels:
      control-plane: controller-manager
  template:
    metadata:
      labels:
        control-plane: controller-manager
    spec:
      containers:
        - name: manager
          image: retired.invalid/kueue
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault

# Written by `make generate` from charts/kueue.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kueue-controller
  namespace: kueue-system
spec:
  replicas: 2
  template:
    spec:
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: controller
            app.kubernetes.io/instance: kueue
            app.kubernetes.io/name: kueue
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway

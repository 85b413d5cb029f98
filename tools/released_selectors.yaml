# The selectors of the release `kueue`, as users' clusters hold them. Add to this file; never change an entry.
Deployment/kueue-controller:
  matchLabels: &controller
    app.kubernetes.io/name: kueue
    app.kubernetes.io/instance: kueue
    app.kubernetes.io/component: controller
Service/kueue-controller-manager-metrics-service: *controller
Service/kueue-visibility-server: *controller
Service/kueue-webhook-service: *controller
PodDisruptionBudget/kueue-manager-pdb:
  matchLabels: *controller
NetworkPolicy/kueue-controller:
  matchLabels: *controller
ServiceMonitor/kueue-controller-manager-metrics-monitor:
  matchLabels:
    app.kubernetes.io/name: kueue
    app.kubernetes.io/instance: kueue
    app.kubernetes.io/component: metrics-service

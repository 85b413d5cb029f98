# The default install, applied over a Kueue that was installed with kubectl:
#   kubectl apply --server-side --force-conflicts -k config/takeover
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
  - retired-deployment.yaml

# List this folder under `transformers` in an overlay that changes the manager's configuration.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - transformers.yaml

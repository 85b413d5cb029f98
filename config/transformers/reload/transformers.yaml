# The manager reads its configuration once. With a copy in the Pod template, a change rolls the Pods.
apiVersion: builtin
kind: ReplacementTransformer
metadata:
  name: roll-pods-on-configuration-change
replacements:
  - source:
      kind: ConfigMap
      name: kueue-manager-config
      fieldPath: data.[controller_manager_config.yaml]
    targets:
      - select:
          kind: Deployment
          name: kueue-controller
        fieldPaths:
          - spec.template.metadata.annotations.[kueue-py.io/configuration]
        options: {create: true}

managerConfig:
  config:
    integrations:
      customFrameworks:
        - apiVersion: example.com/v1
          kind: Simulation
          plural: simulations
          suspend: spec.paused
          podSets:
            - {name: coordinator, template: spec.coordinator}
            - {forEach: spec.teams, nameFrom: name, template: template, count: size}
          succeeded: status.phase == 'Done'
          failed: status.conditions[?type == 'Failed' && status == 'True']
          active: status.pods > `0`
          ready: status.phase == 'Running'

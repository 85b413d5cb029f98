apiVersion: example.com/v1
kind: Simulation
metadata:
  name: tides
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  coordinator:
    spec:
      containers:
        - {name: main, image: busybox, resources: {requests: {cpu: "1"}}}
  teams:
    - name: north
      size: 2
      template:
        spec:
          containers:
            - {name: main, image: busybox, resources: {requests: {cpu: "1"}}}

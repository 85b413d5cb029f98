# A driver and a worker that start together, or not at all.
apiVersion: v1
kind: Pod
metadata:
  name: render-driver
  labels:
    kueue.x-k8s.io/queue-name: experiments
    kueue.x-k8s.io/pod-group-name: render
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "2"
spec:
  restartPolicy: Never
  containers:
    - name: driver
      image: busybox:1.37
      command: [sleep, "60"]
      resources:
        requests: {cpu: 500m}
---
apiVersion: v1
kind: Pod
metadata:
  name: render-worker
  labels:
    kueue.x-k8s.io/queue-name: experiments
    kueue.x-k8s.io/pod-group-name: render
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "2"
spec:
  restartPolicy: Never
  containers:
    - name: worker
      image: busybox:1.37
      command: [sleep, "60"]
      resources:
        requests: {cpu: 2}

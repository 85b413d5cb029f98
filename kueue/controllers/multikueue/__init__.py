"""This package is MultiKueue: it connects to worker clusters, and dispatches Workloads to them.

`clusters.py` keeps a `WorkerCluster` for each MultiKueueCluster, which has a `Connection` while it is reachable.
`dispatcher.py` decides which Workloads to reconcile. `worker_reconciler.py` takes one step for one Workload on one
worker. The rules that choose the steps are in `kueue.jobs.multikueue`.
"""

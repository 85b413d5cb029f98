"""This package holds the manager's view of the cluster, and joins Kubernetes objects to the scheduler.

`translate/` turns objects into the scheduler's inputs, and `status/` turns its statistics and reasons into statuses.
Nothing here does I/O, so forecasts and the command line use the same code. Start at `cluster.py`.
"""

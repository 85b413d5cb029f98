"""This package queues the kinds that have no suspend field: Pods, Deployments, StatefulSets and LeaderWorkerSets.

A scheduling gate keeps each Pod waiting until its Workload is admitted, and a Pod is stopped by deleting it.
"""

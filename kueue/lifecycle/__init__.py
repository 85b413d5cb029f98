"""This package has the rules of a Workload's lifecycle, and the typed views of Workloads, Pods and queues.

A rule is a pure function that takes objects and the time, and returns the next write. Start at `actions.py`.
"""

"""This package holds the controllers of Kueue's own kinds: Workloads, queues, flavors and priority classes."""

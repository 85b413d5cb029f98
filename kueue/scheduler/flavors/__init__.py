"""This package works out what one Workload would need in order to start: its flavors, its size and its victims."""

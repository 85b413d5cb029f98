"""This package holds the controllers that give jobs and Pods their Workloads, and that start and stop them."""

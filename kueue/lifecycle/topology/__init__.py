"""This package has the rules for a Workload that is placed on a topology: ungating its Pods, and node failures."""

"""This package has the logic of the admission check that asks the cluster autoscaler for a Workload's nodes."""

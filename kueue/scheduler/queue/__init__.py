"""This package holds the Workloads that wait for quota, in the order in which they will be tried."""

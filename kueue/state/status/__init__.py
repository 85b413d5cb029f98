"""This package works out what the status of a queue, a cohort or a waiting Workload should say."""

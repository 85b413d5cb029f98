"""This package holds what the engine knows about quota: the cohort hierarchy, and the Workloads that use it."""

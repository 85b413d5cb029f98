"""This package estimates when waiting Workloads will start.

`run_times.py` estimates how long each job runs, `scenarios.py` sets up simulations with those estimates, and
`start_times.py` runs several and summarizes them.
"""

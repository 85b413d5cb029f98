"""This package is the visibility API, an aggregated API server that answers questions about queues and Workloads.

`routes.py` lists the routes, and `server.py` serves them. Cheap handlers read the manager's own cluster state.
Explanations, forecasts and plans run the scheduler, so `what_if.py` computes them in a forked process.
"""

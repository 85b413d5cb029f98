"""This package has the manager's Prometheus metrics.

`queues`, `policies` and `runtime` declare them. Counters and histograms are recorded in a `Tally` as things happen,
and gauges are read from the cluster state at each scrape. Start at `registry.py`.
"""

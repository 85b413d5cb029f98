"""This package replays a history of jobs against queue manifests, without a cluster.

`formats.py` reads the history, `simulated_cluster.py` loads the manifests, and `simulation.py` runs the two together
and computes the statistics.
"""

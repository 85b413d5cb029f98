"""This package holds the controllers, which connect the pure rules and the scheduler to the API server.

A controller reads the cluster state, asks the rules for the next write, and sends it. Start at `wiring.py`, which lists
every controller, and at `runtime/context.py`, which explains how they are run.
"""

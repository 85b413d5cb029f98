"""This package is the manager process: it puts the controllers, webhooks and servers together, and starts and stops
them.

Start at `run.py`, and then read `replica.py`.
"""

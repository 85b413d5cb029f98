"""This package has the informer, which keeps a local copy of a collection. Start at `informer.py`."""

"""This package is a client of the API server that works on plain JSON. Start at `rest.py`."""

"""Generators of the derived files, and the checks behind `make verify`."""

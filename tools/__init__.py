"""This package holds the generators of the derived files, and the checks behind `make verify`."""

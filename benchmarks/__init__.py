"""Measurements of speed and memory. `python -m benchmarks --help` runs those that need a control plane."""

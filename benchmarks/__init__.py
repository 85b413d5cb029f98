"""This package measures speed and memory. `python -m benchmarks` runs the benchmarks that need a control plane."""

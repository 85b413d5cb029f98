"""This package runs a real Kubernetes control plane on loopback, for `kueue sandbox`, the tests and the benchmarks."""

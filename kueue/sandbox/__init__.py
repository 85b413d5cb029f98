"""A real Kubernetes control plane on loopback, for trials, tests and benchmarks."""

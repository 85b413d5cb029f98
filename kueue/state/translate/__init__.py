"""This package translates Kubernetes objects into the scheduler's inputs, which are small, parsed and immutable."""

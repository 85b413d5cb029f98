"""This package reads and writes the cluster for the commands, through the Kubernetes and visibility APIs."""

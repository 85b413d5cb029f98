"""Topology-aware placement: which nodes a pod set gets, once it has quota."""

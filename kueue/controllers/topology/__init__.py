"""This package holds the controllers of topology-aware scheduling, which watch nodes and keep Pods on theirs."""

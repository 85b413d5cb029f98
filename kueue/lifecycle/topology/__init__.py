"""The life of a Workload that is placed on a topology: its Pods go to their domains, and its nodes may fail."""

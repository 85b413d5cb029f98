"""MultiKueue: the connections to worker clusters, and the dispatch of Workloads over them."""

"""The visibility API: an aggregated API server that answers questions about the queues from the live picture."""

"""A controller runtime that knows nothing of queues: client, caches, work queues, lease, TLS serving, reviews."""

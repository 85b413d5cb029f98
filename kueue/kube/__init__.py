"""This package is a general Kubernetes controller runtime, which knows nothing of queues.

It has the parts that client-go and controller-runtime would provide: a client, informers, work queues, leader election,
certificates and TLS serving. They are our own because no Python library has fenced writes, or an informer that shows
its own writes at once.
"""

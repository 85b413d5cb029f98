"""This package has the admission and conversion webhooks.

`app` routes each request to a handler, and `review` speaks the protocol. `kueue.install.webhooks` decides which
requests the API server sends.
"""

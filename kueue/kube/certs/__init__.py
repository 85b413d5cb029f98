"""This package creates, rotates and loads serving certificates, and publishes their CA to the API server."""

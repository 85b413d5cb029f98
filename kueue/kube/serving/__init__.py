"""This package serves HTTPS, and authenticates and authorizes the callers."""

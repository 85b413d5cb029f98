"""This package holds the pydantic models of the visibility API's bodies, from which its OpenAPI schemas are made.

A model is named after its kind, and leaves out `kind`, `apiVersion` and `metadata`. The handlers build their replies
as plain JSON, which is much faster for long lists, and tests hold those replies to these schemas.
"""

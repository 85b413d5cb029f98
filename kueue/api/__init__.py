"""This package defines the `kueue.x-k8s.io` API and the manager's configuration file.

`kueue.api.v1beta2` and `kueue.api.v1beta1` hold the kinds as pydantic types, and `kueue.api.crds` derives the CRDs from
them. `kueue.api.conversion` and `kueue.api.validation` work on plain JSON and do not load pydantic.
"""

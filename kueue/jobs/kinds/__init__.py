"""This package has the adapters of the built-in kinds that can be suspended, and of kinds declared in the
configuration.

`kueue.api.frameworks` has the row that names each built-in adapter.
"""

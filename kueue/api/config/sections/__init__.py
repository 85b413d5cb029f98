"""This package holds the blocks of the configuration file, grouped by subject. `kueue.api.config.model` joins them."""

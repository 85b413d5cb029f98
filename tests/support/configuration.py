"""This module loads a configuration from a few lines of YAML."""

import pytest

from kueue.api.config import ConfigError, load


def config_text(body, version="v1beta2"):
    return f"apiVersion: config.kueue.x-k8s.io/{version}\nkind: Configuration\n{body}\n"


def configured(body, version="v1beta2", flag=None, own_namespace=""):
    return load(config_text(body, version).encode(), flag, own_namespace)


def complaints(body, version="v1beta2", flag=None):
    """Return the lines of the error that loading this must raise. Text is a body, and bytes are a whole file."""
    with pytest.raises(ConfigError) as raised:
        load(body if isinstance(body, bytes) else config_text(body, version).encode(), flag)
    return str(raised.value).splitlines()

"""This module loads a configuration from a few lines of YAML."""

import pytest

from kueue.api.config import ConfigError, load


def config_text(body, version="v1beta2"):
    return f"apiVersion: config.kueue.x-k8s.io/{version}\nkind: Configuration\n{body}\n"


def configured(body, version="v1beta2", flag=None, own_namespace=""):
    return load(config_text(body, version).encode(), flag, own_namespace)


def complaints(body, version="v1beta2", flag=None):
    """The lines of the error that this body, or this whole file if it is bytes, must raise."""
    with pytest.raises(ConfigError) as raised:
        load(body if isinstance(body, bytes) else config_text(body, version).encode(), flag)
    return str(raised.value).splitlines()

"""This module turns the configuration's `tls` section into the options of the manager's servers."""

import platform
import ssl

from kueue.api.config import Configuration
from kueue.kube.serving.tls_options import TlsOptions
from kueue.manager.errors import StartError


def tls_options(config: Configuration) -> TlsOptions:
    """Refuse a curve that this Python cannot choose. Debian 12's cannot choose X25519, although later releases can."""
    curve = config.tls.openssl_curve
    try:
        TlsOptions(curve=curve).new_context()
    except ssl.SSLError as error:
        raise StartError(
            f"tls.curvePreferences: Python {platform.python_version()} cannot limit TLS to {curve}; "
            "add 23 to the list, or use a later Python"
        ) from error
    return TlsOptions(config.tls.min_version, config.tls.openssl_ciphers, curve)

"""This module holds a server's TLS settings, and builds a TLS context from them."""

import ssl
from dataclasses import dataclass

_TLS_VERSIONS = {"VersionTLS12": ssl.TLSVersion.TLSv1_2, "VersionTLS13": ssl.TLSVersion.TLSv1_3}


@dataclass(frozen=True, slots=True)
class TlsOptions:
    """The ciphers and the curve go by OpenSSL's names. An empty value leaves the choice to the library."""

    min_version: str = "VersionTLS12"
    ciphers: str = ""
    curve: str = ""

    def new_context(self) -> ssl.SSLContext:
        # A bare context trusts no CA, and from Python 3.13 is not strict about the certificates of older clusters.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = _TLS_VERSIONS[self.min_version]
        if self.ciphers:
            context.set_ciphers(self.ciphers)
        if self.curve:
            context.set_ecdh_curve(self.curve)
        return context

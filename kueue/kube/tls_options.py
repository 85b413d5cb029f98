"""A server's TLS settings, under the names that Kubernetes components use."""

import contextlib
import re
import ssl
from dataclasses import dataclass

_VERSIONS = {"": ssl.TLSVersion.TLSv1_2, "VersionTLS12": ssl.TLSVersion.TLSv1_2, "VersionTLS13": ssl.TLSVersion.TLSv1_3}
_TLS13_SUITES = ("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256")
_SUITE = re.compile(
    r"TLS_(?:(ECDHE_(?:RSA|ECDSA))|RSA)_WITH_"
    r"(?:AES_(128|256)_(GCM_SHA256|GCM_SHA384|CBC_SHA256|CBC_SHA)|CHACHA20_POLY1305(?:_SHA256)?)"
)
# By IANA number, the most widely supported first.
_CURVES = {23: "prime256v1", 29: "X25519", 24: "secp384r1", 25: "secp521r1"}


@dataclass(frozen=True, slots=True)
class TlsOptions:
    """Raises ValueError, naming the field, for a setting that cannot be honoured.

    As in Go, the suites of TLS 1.3 are fixed. Python can restrict a server only to a single curve, so of the allowed
    curves it offers the most widely supported.
    """

    min_version: str = ""
    cipher_suites: tuple[str, ...] = ()
    curve_preferences: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        self.new_context()

    def new_context(self) -> ssl.SSLContext:
        if self.min_version not in _VERSIONS:
            raise ValueError(f"minVersion: {self.min_version!r} is neither VersionTLS12 nor VersionTLS13")
        # A bare context trusts no CA, and from Python 3.13 is not strict about the certificates of older clusters.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = _VERSIONS[self.min_version]
        if suites := [_openssl_name(context, name) for name in self.cipher_suites if name not in _TLS13_SUITES]:
            context.set_ciphers(":".join(suites))
        elif self.cipher_suites:
            context.minimum_version = ssl.TLSVersion.TLSv1_3
        if self.curve_preferences:
            _set_curve(context, self.curve_preferences)
        return context


def _openssl_name(context: ssl.SSLContext, suite: str) -> str:
    if match := _SUITE.fullmatch(suite):
        exchange, bits, mode = match.groups()
        cipher = f"AES{bits}_{mode.removeprefix('CBC_')}" if bits else "CHACHA20_POLY1305"
        name = (f"{exchange}_{cipher}" if exchange else cipher).replace("_", "-")
        with contextlib.suppress(ssl.SSLError):
            context.set_ciphers(name)
            return name
    raise ValueError(f"cipherSuites: {suite!r} is not supported")


def _set_curve(context: ssl.SSLContext, allowed: tuple[int, ...]) -> None:
    for number, name in _CURVES.items():
        if number in allowed:
            with contextlib.suppress(ssl.SSLError, ValueError):
                context.set_ecdh_curve(name)
                return
    raise ValueError(f"curvePreferences: none of {list(allowed)} is supported; allow one of {sorted(_CURVES)}")

"""Certificates that exist only in memory, which the ssl module cannot load by itself."""

import os
import ssl
import tempfile
from dataclasses import dataclass, field

from kueue.documents import plain_lines


@dataclass(frozen=True, slots=True)
class Bundle:
    """A serving certificate, its key, and the CAs that its clients should trust, all in PEM."""

    ca: bytes
    certificate: bytes
    key: bytes = field(repr=False)


def load_key_pair(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    """Raises ssl.SSLError for a bad pair. No file outlives the call, and on Linux none touches a disk."""
    pem = plain_lines(certificate) + plain_lines(key)
    # The empty password makes an encrypted key an error rather than a prompt.
    if hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("key-pair"), "wb", buffering=0) as memory:
            memory.write(pem)
            context.load_cert_chain(f"/proc/self/fd/{memory.fileno()}", password="")
    else:
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(pem)
            context.load_cert_chain(file.name, password="")


def trust(context: ssl.SSLContext, bundle: bytes) -> None:
    """Adds a PEM bundle's CAs. Bytes outside ASCII (a byte-order mark, a comment) are no part of any certificate."""
    context.load_verify_locations(cadata=plain_lines(bundle).decode("ascii", errors="ignore"))

"""This module builds TLS contexts from PEM that is held in memory, which the ssl module cannot load by itself."""

import os
import ssl
import tempfile
from dataclasses import dataclass, field

from kueue.kube.client.errors import KubeconfigError


@dataclass(frozen=True, slots=True)
class Bundle:
    """A serving certificate, its key, and the CAs that its clients should trust, all in PEM."""

    ca: bytes
    certificate: bytes
    key: bytes = field(repr=False)


def client_context(
    authority: bytes, certificate: bytes = b"", key: bytes = b"", *, verify: bool = True
) -> ssl.SSLContext:
    """Trust the given CAs, or the system's if there are none."""
    # We avoid create_default_context(), because from Python 3.13 it refuses the certificates of older clusters.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if not verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif authority:
            trust(context, authority)
        else:
            context.load_default_certs()
    except (ssl.SSLError, ValueError) as error:
        raise KubeconfigError("the certificate-authority holds no PEM certificate") from error
    if certificate or key:
        try:
            load_key_pair(context, certificate, key)
        except ssl.SSLError as error:
            raise KubeconfigError("the client-certificate and client-key are not a matching PEM pair") from error
    return context


def load_key_pair(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    """Load a certificate and its key, or raise ssl.SSLError.

    No file outlives the call, and on Linux none is on disk.
    """
    pem = (_pem_text(certificate) + _pem_text(key)).encode()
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
    """Add the CAs of a PEM bundle."""
    context.load_verify_locations(cadata=_pem_text(bundle))


def _pem_text(pem: bytes) -> str:
    """PEM is ASCII, so any other byte belongs to a comment or a byte-order mark. OpenSSL refuses indented lines."""
    return "".join(f"{line.strip()}\n" for line in pem.decode("ascii", errors="ignore").splitlines() if line.strip())

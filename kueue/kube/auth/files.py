"""This module reads kubeconfigs, and the token and PEM files that they name, within limits."""

import base64
from pathlib import Path

from kueue import documents
from kueue.kube.client.errors import KubeconfigError
from kueue.objects import Json

LIMITS = documents.DocumentLimits(16 * 2**20, 200_000)  # This leaves room for a thousand clusters.
PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


def read_file(path: str | Path) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(LIMITS.size + 1)
    except (OSError, ValueError, RuntimeError) as error:  # The last is for `~nobody-of-that-name`.
        raise KubeconfigError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    if len(data) > LIMITS.size:
        raise KubeconfigError(f"{path} is larger than {LIMITS.size >> 20} MiB")
    return data


def read_credential(path: str | Path) -> str:
    """Read a token or PEM file. An empty one must not pass for no credential, or for trust in the system's CAs."""
    try:
        text = read_file(path).decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise KubeconfigError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    if not text:
        raise KubeconfigError(f"{path} is empty")
    return text


def read_pem(entry: Json, field: str) -> bytes:
    """Return the PEM that an entry holds in `FIELD-data` or names in `FIELD`. It is empty if there is neither."""
    if data := entry.get(f"{field}-data"):
        try:
            return base64.b64decode(data)
        except (ValueError, TypeError) as error:
            raise KubeconfigError(f"{field}-data is not base64") from error
    return read_credential(entry[field]).encode() if entry.get(field) else b""


def one_document(data: bytes, limits: documents.DocumentLimits) -> object:
    """Refuse any fault. Kubeconfigs that were joined by hand repeat their keys, and one's clusters would be lost."""
    document = documents.read_one(data, limits)
    for steps, fault in document.faults:
        raise documents.DocumentError(f"a key {fault}" if steps else fault)
    return document.value

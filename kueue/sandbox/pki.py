"""This module issues the control plane's certificates as files. It uses ECDSA keys, which are quick to make and use."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple, cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

from kueue.sandbox.ports import LOOPBACK


class CertificateFiles(NamedTuple):
    certificate: Path
    key: Path


class Authority:
    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self._name = name
        self._subject = _subject(name, ())
        self.certificate = folder / f"{name}.crt"

    def create(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        signs_certificates = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        constraints = x509.BasicConstraints(ca=True, path_length=0)
        self._write(self._name, self._subject, self._key, [constraints, signs_certificates])

    @cached_property
    def _key(self) -> ec.EllipticCurvePrivateKey:
        pem = self.certificate.with_suffix(".key").read_bytes()
        return cast(ec.EllipticCurvePrivateKey, serialization.load_pem_private_key(pem, None))

    def issue(
        self, file_name: str, user: str, groups: Sequence[str] = (), addresses: Sequence[str] = ()
    ) -> CertificateFiles:
        """Issue a certificate that names a user to the API server, and can also serve on loopback and `addresses`."""
        served = [x509.IPAddress(ip_address(each)) for each in (LOOPBACK, *addresses)]
        hosts = x509.SubjectAlternativeName([x509.DNSName("localhost"), *served])
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return self._write(file_name, _subject(user, groups), ec.generate_private_key(ec.SECP256R1()), [hosts, issuer])

    def _write(
        self, file_name: str, subject: x509.Name, key: ec.EllipticCurvePrivateKey, extensions: list[x509.ExtensionType]
    ) -> CertificateFiles:
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            self._subject,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(hours=1),
            now + timedelta(days=365),
        )
        for extension in [*extensions, x509.SubjectKeyIdentifier.from_public_key(key.public_key())]:
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        pem = serialization.Encoding.PEM
        files = CertificateFiles(self._folder / f"{file_name}.crt", self._folder / f"{file_name}.key")
        files.certificate.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(pem))
        files.key.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        return files


def _subject(user: str, groups: Sequence[str]) -> x509.Name:
    organizations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    return x509.Name([*organizations, x509.NameAttribute(NameOID.COMMON_NAME, user)])

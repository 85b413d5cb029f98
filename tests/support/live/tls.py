"""This module issues certificates for the servers that tests start on loopback."""

import ssl

from kueue.kube.certs.bundle import Bundle
from kueue.sandbox.pki import Authority


def loopback_bundle(folder):
    folder.mkdir(exist_ok=True)
    authority = Authority(folder, "ca")
    authority.create()
    pair = authority.issue("server", "server")
    return Bundle(authority.certificate.read_bytes(), pair.certificate.read_bytes(), pair.key.read_bytes())


def trusting(bundle, client_pair=None):
    context = ssl.create_default_context(cadata=bundle.ca.decode())
    if client_pair:
        context.load_cert_chain(*client_pair)
    return context

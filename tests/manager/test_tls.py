"""Each curve that the configuration accepts either works, or stops the manager with a message that names the field."""

import ssl

import pytest

from kueue.api.config.sections import serving
from kueue.manager.errors import StartError
from kueue.manager.tls import tls_options
from tests.support.configuration import configured


@pytest.mark.parametrize(("group", "curve"), [(23, "prime256v1"), (24, "secp384r1"), (25, "secp521r1")])
def test_every_python_can_choose_the_nist_curves(group, curve):
    assert tls_options(configured(f"tls: {{curvePreferences: [{group}]}}")).curve == curve


def test_x25519_works_unless_this_python_refuses_it():
    config = configured("tls: {curvePreferences: [29]}")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).set_ecdh_curve("X25519")
    except ssl.SSLError:
        with pytest.raises(StartError, match="cannot limit TLS to X25519"):
            tls_options(config)
    else:
        assert tls_options(config).curve == "X25519"


def test_a_curve_that_this_python_cannot_choose_is_refused_by_name(monkeypatch):
    monkeypatch.setitem(serving._CURVES, 29, "SHA256")  # OpenSSL knows this name, but no Python can use it as a curve.
    with pytest.raises(StartError, match=r"tls\.curvePreferences: Python .* cannot limit TLS to SHA256"):
        tls_options(configured("tls: {curvePreferences: [29]}"))

"""These tests cover the pure rules that create, renew and replace the self-signed certificates."""

from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store, VerificationError

from kueue.kube.certs.self_signed import Lifetimes, maintain
from kueue.sandbox.pki import Authority

NOW = datetime(2030, 1, 1, tzinfo=UTC)
NAME = "hook.system.svc"


def step(data, after=timedelta(0), names=(NAME,), published=False):
    return maintain(data, names, NOW + after, published=published, lifetimes=Lifetimes())


def changed(before, after):
    return {name for name in after if before.get(name) != after[name]}


def verifies(serving, trusting, after=timedelta(0), name=NAME):
    """By the strict rules of the web's PKI."""
    policy = PolicyBuilder().store(Store(x509.load_pem_x509_certificates(trusting["ca.crt"]))).time(NOW + after)
    try:
        policy.build_server_verifier(x509.DNSName(name)).verify(x509.load_pem_x509_certificate(serving["tls.crt"]), [])
    except VerificationError:
        return False
    return True


@pytest.fixture(scope="module")
def fresh():
    return step({})


def test_an_empty_secret_gets_four_keys_that_then_stay(fresh):
    assert set(fresh) == {"ca.crt", "ca.key", "tls.crt", "tls.key"}
    assert fresh["ca.key"].startswith(b"-----BEGIN RSA PRIVATE KEY-----")
    assert verifies(fresh, fresh) and not verifies(fresh, fresh, name="other.svc")
    assert step(fresh, timedelta(days=200), published=True) == fresh
    assert step(fresh, -timedelta(minutes=90)) == fresh


@pytest.mark.parametrize("days", [300, 400])
def test_an_ageing_certificate_is_renewed_under_the_same_ca(fresh, days):
    renewed = step(fresh, timedelta(days=days))
    assert changed(fresh, renewed) == {"tls.crt", "tls.key"}
    assert verifies(renewed, fresh, timedelta(days=days + 300))


def test_an_inherited_ca_signs_for_new_names_and_keeps_the_old_ones(fresh):
    extended = step(fresh, names=["metrics.system.svc", "127.0.0.1"])
    assert changed(fresh, extended) == {"tls.crt", "tls.key"}
    assert verifies(extended, fresh) and verifies(extended, fresh, name="metrics.system.svc")
    assert step(extended, names=["127.0.0.1"]) == extended


def test_clients_trust_what_is_served_at_every_step_of_replacing_a_ca(fresh):
    due = timedelta(days=2925)
    before = step(fresh, timedelta(days=2900))
    announced = step(before, due, published=True)
    assert changed(before, announced) == {"ca.crt", "ca.key"}
    assert step(announced, due + timedelta(days=1)) == announced
    switched = step(announced, due, published=True)
    assert changed(announced, switched) == {"tls.crt", "tls.key"}
    assert step(switched, due + timedelta(minutes=30), published=True) == switched
    retired = step(switched, due + timedelta(hours=2), published=True)
    assert changed(switched, retired) == {"ca.crt"}
    assert verifies(before, announced, due) and verifies(switched, announced, due) and verifies(switched, retired, due)
    assert not verifies(before, retired, due)


@pytest.mark.parametrize("name", ["ca.crt", "ca.key", "tls.crt", "tls.key"])
def test_a_damaged_key_is_mended(fresh, name):
    mended = step(fresh | {name: b"damaged"})
    assert verifies(mended, mended)
    assert step(mended) == mended


def test_a_secret_that_has_wholly_expired_starts_again(fresh):
    later = timedelta(days=4000)
    renewed = step(fresh, later)
    assert verifies(renewed, renewed, later)
    assert renewed["ca.crt"].count(b"BEGIN") == 1


def test_a_ca_whose_key_is_not_rsa_is_replaced(tmp_path):
    Authority(tmp_path, "ca").create()
    inherited = {name: (tmp_path / name).read_bytes() for name in ("ca.crt", "ca.key")}
    assert step(inherited)["ca.key"].startswith(b"-----BEGIN RSA PRIVATE KEY-----")

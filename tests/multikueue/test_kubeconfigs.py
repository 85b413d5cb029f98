"""Nothing here connects to anything."""

import pytest
import yaml

from kueue.kube.errors import ConfigError
from kueue.kube.foreign import MAX_BYTES, Insecure, read_target

SECRET = "s3cret-token"
SERVER = "https://127.0.0.1:1"


def kubeconfig(cluster=None, user=None, **more):
    document = {
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": SERVER, **(cluster or {})}}],
        "users": [{"name": "a", "user": {"token": SECRET, **(user or {})}}],
    }
    return yaml.safe_dump(document | more).encode()


@pytest.mark.parametrize(
    "encode",
    [bytes, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"), lambda data: data.decode().encode("utf-16")],
)
def test_inline_credentials_are_taken_and_unknown_fields_dropped(encode):
    target = read_target(encode(kubeconfig({"insecure-skip-tls-verify": False, "extensions": [1]})), ())
    assert (target.cluster, target.user) == ({"server": SERVER}, {"token": SECRET})


@pytest.mark.parametrize(
    ("cluster", "user", "risk"),
    [
        ({}, {"exec": {"command": "true"}}, "ExecPlugins"),
        ({}, {"auth-provider": {"name": "oidc"}}, "ExecPlugins"),
        ({}, {"tokenFile": "token"}, "FileReferences"),
        ({}, {"client-key": "key"}, "FileReferences"),
        ({}, {"client-certificate": "certificate"}, "FileReferences"),
        ({"certificate-authority": "ca"}, {}, "FileReferences"),
        ({"insecure-skip-tls-verify": True}, {}, "UnverifiedTLS"),
        ({"server": "http://127.0.0.1:1"}, {}, "UnverifiedTLS"),
    ],
)
def test_a_risk_is_refused_unless_it_is_the_one_allowed(cluster, user, risk):
    data = kubeconfig(cluster, user)
    with pytest.raises(Insecure, match=f"does not list {risk}"):
        read_target(data, {"ExecPlugins", "FileReferences", "UnverifiedTLS"} - {risk})
    assert read_target(data, [risk]).user == {"token": SECRET, **user}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a kubeconfig"),
        (SECRET.encode(), "not a kubeconfig"),
        (f"users: [{{token: {SECRET}\n".encode(), "not valid YAML, at line 2"),
        (b"\xff\x00" + SECRET.encode(), "not valid YAML"),
        (f"a: !!int {SECRET}".encode(), "not valid YAML"),
        (f"a: !!bool {SECRET}".encode(), "not valid YAML"),
        (b"[" * 200, "nests deeper than 16"),
        (b"- 1\n" * 5001, "more than 5000 values"),
        (b"a: &a [1]\nb: [*a, *a]", "alias"),
        (b" " * (MAX_BYTES + 1), "larger than 128 KiB"),
        (kubeconfig(user={"token": [SECRET]}), "users.0.user.token"),
        (kubeconfig({"insecure-skip-tls-verify": "yes"}), "insecure-skip-tls-verify"),
        (kubeconfig({"server": f"https://me:{SECRET}@127.0.0.1:1"}), "server must be"),
        (kubeconfig({"proxy-url": f"http://me:{SECRET}@127.0.0.1:1"}), "proxy-url must be"),
        (kubeconfig({"server": ""}), "server must be"),
        (kubeconfig(**{"current-context": SECRET}), "current-context"),
        (kubeconfig(users=[]), "lacks the cluster or the user"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_without_a_value_from_the_file(data, cause):
    with pytest.raises(ConfigError, match=cause) as caught:
        read_target(data, ())
    assert SECRET not in str(caught.value)

"""These tests check that kubeconfigs are merged, overridden and refused as kubectl does it."""

import os
import subprocess
import sys

import pytest

from kueue.kube.auth.credentials import Credentials
from kueue.kube.auth.rest_config import Overrides, RestConfig, entry_names, find_rest_config
from kueue.kube.client.errors import KubeconfigError
from tests.support.live.tls import loopback_bundle

FIRST = """
current-context: work
contexts:
- {name: work, context: {cluster: shared, user: ann, namespace: team}}
clusters:
- {name: shared, cluster: {server: "https://first.test", certificate-authority: ca.crt}}
"""
SECOND = """
current-context: 2
contexts:
- {name: 2, context: {cluster: other}}
clusters:
- {name: shared, cluster: {server: "https://second.test"}}
- {name: other, cluster: {server: "https://other.test"}}
users:
- {name: ann, user: {tokenFile: token}}
"""


@pytest.fixture(autouse=True)
def two_files(tmp_path, monkeypatch):
    paths = [tmp_path / name / "config" for name in ("first", "absent", "second")]
    for path, text in [(paths[0], FIRST), (paths[2], SECOND)]:
        path.parent.mkdir()
        path.write_text(text)
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, paths)))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


def test_the_first_file_wins_and_paths_are_relative_to_their_own_file(tmp_path):
    target = find_rest_config(None, None, Overrides())
    assert target.cluster == {"server": "https://first.test", "certificate-authority": str(tmp_path / "first/ca.crt")}
    assert (target.user, target.namespace) == ({"tokenFile": str(tmp_path / "second/token")}, "team")
    assert entry_names(None, "contexts") == ["work", "2"]


def test_flags_choose_and_displace():
    other = find_rest_config(None, "2", Overrides(user="ann", token="given"))
    assert (other.cluster["server"], other.user, other.namespace) == (
        "https://other.test",
        {"token": "given"},
        "default",
    )
    insecure = find_rest_config(None, None, Overrides(insecure_skip_tls_verify=True))
    assert insecure.cluster == {"server": "https://first.test", "insecure-skip-tls-verify": True}
    with pytest.raises(KubeconfigError, match='no context named "typo"'):
        find_rest_config(None, "typo", Overrides())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "config").write_text(SECOND, encoding=encoding, newline="\r\n")
    assert find_rest_config(tmp_path / "config", None, Overrides()).cluster == {"server": "https://other.test"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no cluster is configured"),
        ("a: [", "not valid YAML"),
        ("a: 2026-99-99", "no cluster is configured"),
        ("kind: Job", "not a kubeconfig"),
        ("- a", "not a kubeconfig"),
        ("clusters: [a]", "each entry of clusters needs a name"),
        ("users: [{name: a}, {name: a}]", 'two users named "a"'),
        ("current-context: gone", 'no context named "gone"'),
        ("users: [{name: a, user: {exec: aws}}]", "exec must be a mapping"),
        ("users: [{name: a, user: {as-groups: admins}}]", "as-groups must be a list"),
        ("clusters: [{name: a, cluster: {insecure-skip-tls-verify: 'false'}}]", "must be true or false"),
    ],
)
def test_a_bad_file_gets_its_cause(tmp_path, text, cause):
    (tmp_path / "config").write_text(text)
    with pytest.raises(KubeconfigError, match=cause):
        find_rest_config(tmp_path / "config", None, Overrides())


async def test_a_user_name_and_password_become_a_basic_header():
    identity = await Credentials(RestConfig({}, {"username": "ann", "password": "pw"}, "default")).current()
    assert identity.headers == (("Authorization", "Basic YW5uOnB3"),)


def test_a_manager_with_a_service_account_does_not_load_kubernetes_asyncio(tmp_path):
    loopback_bundle(tmp_path)
    for name in ("token", "namespace"):
        (tmp_path / name).write_text(name)
    script = """
import asyncio, pathlib, sys
import kueue.manager.run, kueue.manager.replica, kueue.kube.auth.untrusted
from kueue.kube.auth import credentials, rest_config
rest_config.SERVICE_ACCOUNT = pathlib.Path(sys.argv[1])
found = rest_config.find_rest_config(None, None, rest_config.Overrides())
identity = asyncio.run(credentials.Credentials(found).current())
print(identity.headers[0][1], "kubernetes_asyncio" in sys.modules)"""
    pod = {**os.environ, "KUBECONFIG": str(tmp_path / "absent"), "KUBERNETES_SERVICE_HOST": "127.0.0.1"}
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], env=pod) == b"Bearer token False\n"

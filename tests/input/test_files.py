"""Files as people save them read like clean ones, or the message names the cause."""

import json
import ssl
import textwrap

import click
import pytest
import yaml

from kueue import documents
from kueue.api.config import ConfigError, load
from kueue.cli.manifests import read_objects
from kueue.kube.auth.credentials import Credentials
from kueue.kube.auth.rest_config import Overrides, RestConfig, find_rest_config
from kueue.kube.auth.untrusted import read_untrusted
from kueue.kube.certs.bundle import load_key_pair, trust
from kueue.kube.client import errors
from tests.support.live.cli import invoke
from tests.support.live.tls import loopback_bundle

CONFIGURATION = """\
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations:
  frameworks:
  - "batch/job"
# Für alle
"""
MANIFEST = """\
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  finalizers:
  - "example.com/kept"
  name: spot
  annotations: {note: Für alle \U0001f600}
"""
KUBECONFIG = """\
current-context: a
kind: Config
contexts:
  - name: "a"
    context: {cluster: a}
clusters: [{name: a, cluster: {server: "https://127.0.0.1:1"}}]
# Für alle
"""
READERS = {
    "configuration": (CONFIGURATION, lambda path: load(path.read_bytes())),
    "manifest": (MANIFEST, lambda path: read_objects([str(path)])),
    "kubeconfig": (KUBECONFIG, lambda path: find_rest_config(path, None, Overrides())),
    "worker": (KUBECONFIG, lambda path: read_untrusted(path.read_bytes(), ())),
}
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "padded": lambda text: f"\n\n{text}\n  \n".replace("\n", " \n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "indented": lambda text: textwrap.indent(text, "    ").encode(),
}
SAVED_YAML = SAVED | {
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "tabs after colons": lambda text: text.replace(": ", ":\t").encode(),
    "empty documents": lambda text: f"---\n---\n{text}...\n---\n".encode(),
    "json": lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode("utf-8-sig"),
    "json in utf-16": lambda text: json.dumps(yaml.safe_load(text), ensure_ascii=False).encode("utf-16"),
}
MISTYPED = {
    "has a no-break space": lambda text: text.replace("  ", "\u00a0\u00a0"),
    "has a tab": lambda text: text.replace("\n  ", "\n\t"),
    "given twice, on lines 1 and 2": lambda text: text.partition("\n")[0] + "\n" + text,
    "line 1 has a Markdown fence": lambda text: f"```yaml\n{text}```\n",
    "control characters": lambda text: text + "\x1b[0m",
}


@pytest.fixture(params=READERS)
def reader(request, tmp_path):
    text, read_path = READERS[request.param]

    def read(data):
        (tmp_path / "file").write_bytes(data)
        return read_path(tmp_path / "file")

    return text, read


@pytest.mark.parametrize("way", SAVED_YAML)
def test_yaml_reads_the_same_however_it_was_saved(reader, way):
    text, read = reader
    assert read(SAVED_YAML[way](text)) == read(text.encode())


@pytest.mark.parametrize("cause", MISTYPED)
def test_mistyped_yaml_gets_its_cause(reader, cause):
    text, read = reader
    with pytest.raises((ConfigError, errors.KubeconfigError, click.ClickException), match=cause):
        read(MISTYPED[cause](text).encode())


def test_another_encoding_is_refused_with_its_line(reader):
    text, read = reader
    with pytest.raises(
        (ConfigError, errors.KubeconfigError, click.ClickException), match=r"line \d: .* save it as UTF-8"
    ):
        read(text.encode("cp1252", errors="ignore"))


def test_pasted_characters_inside_quotes_and_prose_are_kept(tmp_path):
    notes = "{a: '\u201cb\u201d', c: it\u2019s 5\u00a0km, d: \u201ce\u201d said f}"
    (tmp_path / "file").write_text(MANIFEST.partition("  annotations")[0] + f"  annotations: {notes}", encoding="utf-8")
    assert read_objects([str(tmp_path / "file")])[0]["metadata"]["annotations"] == yaml.safe_load(notes)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"a": "b\tc",\n\t"d": 1}', {"a": "b\tc", "d": 1}),
        ("{a: 1}\n---\na: |\n  b\tc\n", {"a": "b\tc\n"}),
        (r"{a: '\ud83d\ude00'}", {"a": r"\ud83d\ude00"}),
        (r'{"a": "\ud83d\ude00 \\ud83d"}', {"a": "\U0001f600 \\ud83d"}),
        (
            "[1e3, 1:30, 2026-01-01, =, <<, .inf, 0x10, '1', ~]",
            [1000, "1:30", "2026-01-01", "=", "<<", ".inf", 16, "1", None],
        ),
        ("[&a {1: b, c: d}, {<<: *a, c: e}, &a f, *a]", [{"1": "b", "c": "d"}, {"1": "b", "c": "e"}, "f", "f"]),
    ],
)
def test_values_are_read_as_kubernetes_reads_them(text, value):
    document = documents.read(text.encode(), documents.DocumentLimits(1000, 100))[-1]
    assert (document.value, document.faults) == (value, [])


@pytest.mark.parametrize("text", ["y", "N", "1e3", "1_0e3", "0o7", "0O7", "-0X1F", "0B1", "08", "-.5"])
def test_text_that_kubernetes_would_take_for_another_type_is_written_in_quotes(text):
    assert documents.dump([text]) == f"- '{text}'\n"


def test_kubeconfigs_that_were_joined_are_not_read_by_half(tmp_path):
    (tmp_path / "config").write_text(f"{KUBECONFIG}---\n{KUBECONFIG}", encoding="utf-8")
    with pytest.raises(errors.KubeconfigError, match="line 9: another YAML document begins"):
        find_rest_config(tmp_path / "config", None, Overrides())


@pytest.mark.parametrize("way", SAVED)
async def test_a_token_and_pem_read_the_same_however_they_were_saved(tmp_path, pem, way):
    certificate, key = (SAVED[way](each.decode()) for each in pem)
    for name, data in {"token": SAVED[way]("abc.def\n"), "certificate": certificate, "key": key}.items():
        (tmp_path / name).write_bytes(data)
    config = yaml.safe_load(KUBECONFIG)
    config["contexts"][0]["context"]["user"] = "a"
    config["clusters"][0]["cluster"]["certificate-authority"] = "certificate"
    user = {"tokenFile": "token", "client-certificate": "certificate", "client-key": "key"}
    (tmp_path / "config").write_text(json.dumps(config | {"users": [{"name": "a", "user": user}]}))
    identity = await Credentials(find_rest_config(tmp_path / "config", None, Overrides())).current()
    assert identity.headers == (("Authorization", "Bearer abc.def"),)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    load_key_pair(serving, certificate, key)
    trust(serving, certificate)
    assert serving.cert_store_stats()["x509"] == identity.tls.cert_store_stats()["x509"] == 1


async def test_a_token_in_another_encoding_gets_its_cause(tmp_path):
    (tmp_path / "token").write_text("abc.def", encoding="utf-16")
    with pytest.raises(errors.KubeconfigError, match="token is not UTF-8 text"):
        await Credentials(RestConfig({}, {"tokenFile": tmp_path / "token"}, "")).current()


@pytest.mark.parametrize(("cluster", "user"), [("certificate-authority", "unused"), ("unused", "tokenFile")])
async def test_an_empty_token_or_authority_is_not_taken_for_none(tmp_path, cluster, user):
    (tmp_path / "file").write_text(" \n")
    with pytest.raises(errors.KubeconfigError, match="file is empty"):
        await Credentials(RestConfig({cluster: tmp_path / "file"}, {user: tmp_path / "file"}, "")).current()


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    bundle = loopback_bundle(tmp_path_factory.mktemp("pem"))
    return bundle.certificate, bundle.key


@pytest.mark.parametrize(
    "command",
    [
        "manager --config {}",
        "sandbox --config {}",
        "list clusterqueue --kubeconfig {}",
        "plan -f {}",
        "simulate {} -f {}",
        "simulate - -f absent --config {}",
        "list clusterqueue -o go-template-file={}",
    ],
)
@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("absent", ["No such file", "does not exist"]),
        ("folder", ["directory", "holds no .yaml"]),
        ("empty", ["must hold a mapping", "no cluster is configured", "holds no object", "is empty"]),
    ],
)
def test_a_missing_or_empty_file_or_a_folder_gets_its_cause(tmp_path, command, name, causes):
    (tmp_path / "folder").mkdir()
    (tmp_path / "empty").touch()
    (tmp_path / "kubeconfig").write_text(KUBECONFIG, encoding="utf-8")
    result = invoke(*(word.format(tmp_path / name) for word in command.split()), KUBECONFIG=f"{tmp_path}/kubeconfig")
    assert result.exit_code
    assert any(cause in result.stderr for cause in causes), result.stderr

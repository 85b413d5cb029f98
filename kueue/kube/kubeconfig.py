"""Finds the cluster and the identity to use, by kubectl's rules.

The files are read here, because importing kubernetes-asyncio loads all of its generated models. It is called on only
for the credentials that need a program or a protocol (see credentials.py).
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kueue import documents
from kueue.kube.errors import ConfigError
from kueue.objects import Json

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
LIMITS = documents.Limits(16 * 2**20, 200_000)  # Room for a thousand clusters.
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_SECTIONS = {"clusters": "cluster", "users": "user", "contexts": "context"}
_SHAPES: dict[type, tuple[str, tuple[str, ...]]] = {
    dict: ("a mapping", ("exec", "auth-provider", "as-user-extra")),
    list: ("a list", ("as-groups",)),
    bool: ("true or false", ("insecure-skip-tls-verify",)),
    str: ("text", ("server", "proxy-url", "tls-server-name", *_PATH_FIELDS)),
}


@dataclass(frozen=True, slots=True)
class Overrides:
    """kubectl's connection flags. An empty value leaves the kubeconfig's in force."""

    server: str | None = None
    token: str | None = None
    certificate_authority: str | None = None
    client_certificate: str | None = None
    client_key: str | None = None
    insecure_skip_tls_verify: bool = False
    tls_server_name: str | None = None
    cluster: str | None = None
    user: str | None = None
    as_user: str | None = None
    as_groups: tuple[str, ...] = ()
    as_uid: str | None = None
    as_user_extra: dict[str, list[str]] | None = None


@dataclass(frozen=True, slots=True)
class Target:
    """One cluster and one user, under the kubeconfig's own field names, with every path absolute."""

    cluster: Json
    user: Json
    namespace: str
    foreign: bool = False  # Whether its errors are read by others than the owner of its credentials.


def find_target(kubeconfig: str | os.PathLike[str] | None, context: str | None, overrides: Overrides) -> Target:
    """The named file, else $KUBECONFIG, else ~/.kube/config, else the Pod's service account."""
    config = _merge(_paths(kubeconfig))
    name = context or config["current-context"]
    chosen = _named(config, "contexts", name)
    target = Target(
        _named(config, "clusters", overrides.cluster or chosen.get("cluster")),
        _named(config, "users", overrides.user) if overrides.user else config["users"].get(chosen.get("user"), {}),
        chosen.get("namespace") or "default",
    )
    if not (target.cluster or overrides.server or kubeconfig) and "KUBERNETES_SERVICE_HOST" in os.environ:
        target = _in_cluster()
    target = _overridden(target, overrides)
    if not target.cluster.get("server"):
        if kubeconfig:
            raise ConfigError(f"no cluster is configured: {kubeconfig} has no current-context that leads to a server")
        raise ConfigError("no cluster is configured: pass --kubeconfig, set KUBECONFIG or choose a context")
    return target


def entry_names(kubeconfig: str | None, section: str) -> list[str]:
    """The names under "contexts", "clusters" or "users"."""
    return list(_merge(_paths(kubeconfig))[section])


def read_file(path: str | Path) -> bytes:
    """A token or PEM file. An empty one must not pass for no credential, or for trust in the system's CAs."""
    if not (content := documents.plain_lines(_contents(path))):
        raise ConfigError(f"{path} is empty")
    return content


def _contents(path: str | Path) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(LIMITS.size + 1)
    except (OSError, ValueError, RuntimeError) as error:  # The last is for `~nobody-of-that-name`.
        raise ConfigError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    if len(data) > LIMITS.size:
        raise ConfigError(f"{path} is larger than {LIMITS.size >> 20} MiB")
    return data


def _paths(kubeconfig: str | os.PathLike[str] | None) -> list[Path]:
    if kubeconfig:
        return [Path(kubeconfig)]
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = (Path(entry).expanduser() for entry in listed.split(os.pathsep) if entry)
    return [path for path in paths if path.exists()]


def _merge(paths: list[Path]) -> Json:
    """The first file to set a name, or the current context, wins."""
    merged: Json = {"current-context": None, **{section: {} for section in _SECTIONS}}
    for path in paths:
        document = _parse(path)
        merged["current-context"] = merged["current-context"] or _text(document.get("current-context"))
        for section in _SECTIONS:
            for name, entry in _entries(path, document, section).items():
                _check_shapes(entry, f"{path}: {_SECTIONS[section]} {name}")
                merged[section].setdefault(name, _anchored(entry, path.expanduser().absolute().parent))
    return merged


def _text(name: object) -> str | None:
    return None if name is None else str(name)


def one_document(data: bytes, limits: documents.Limits) -> object:
    """Files that were joined by hand repeat their keys, and the clusters of one would be lost."""
    document = documents.read_one(data, limits)
    for steps, fault in document.faults:
        raise documents.DocumentError(f"a key {fault}" if steps else fault)
    return document.value


def _parse(path: Path) -> Json:
    try:
        document = one_document(_contents(path), LIMITS) or {}
    except documents.DocumentError as error:
        raise ConfigError(f"{path}: {error}") from None
    if not isinstance(document, dict) or document.get("kind", "Config") != "Config":
        raise ConfigError(f"{path} is not a kubeconfig, which is a mapping whose kind is Config")
    return document


def _entries(path: Path, document: Json, section: str) -> dict[str, Json]:
    field = _SECTIONS[section]
    try:
        return {str(entry["name"]): dict(entry.get(field) or {}) for entry in document.get(section) or []}
    except (TypeError, KeyError, ValueError, AttributeError) as error:
        raise ConfigError(f"{path}: each entry of {section} needs a name and a {field}") from error


def _check_shapes(entry: Json, where: str) -> None:
    for shape, (description, fields) in _SHAPES.items():
        for field in fields:
            if not isinstance(entry.get(field), shape | None):
                raise ConfigError(f"{where}: {field} must be {description}")
    if not all(isinstance(values, list) for values in (entry.get("as-user-extra") or {}).values()):
        raise ConfigError(f"{where}: each value of as-user-extra must be a list")


def _anchored(entry: Json, directory: Path) -> Json:
    """Paths in a kubeconfig are relative to the file."""
    entry |= {field: str(directory / entry[field]) for field in _PATH_FIELDS if entry.get(field)}
    entry |= {field: _text(entry[field]) for field in ("cluster", "user", "namespace") if field in entry}
    plugin = entry.get("exec")
    if plugin and os.sep in str(plugin.get("command")):
        entry["exec"] = plugin | {"command": str(directory / plugin["command"])}
    return entry


def _named(config: Json, section: str, name: str | None) -> Json:
    if not name:
        return {}
    if name not in config[section]:
        raise ConfigError(f'the kubeconfig has no {_SECTIONS[section]} named "{name}"')
    return dict(config[section][name])


def _in_cluster() -> Target:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return Target(
        {"server": server, "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt")},
        {"tokenFile": str(SERVICE_ACCOUNT / "token")},
        read_file(SERVICE_ACCOUNT / "namespace").decode().strip(),
    )


def _overridden(target: Target, flags: Overrides) -> Target:
    cluster, user = dict(target.cluster), dict(target.user)
    trust = ("certificate-authority", "certificate-authority-data", "insecure-skip-tls-verify")
    _override(cluster, "server", flags.server, "tls-server-name")
    _override(cluster, "tls-server-name", flags.tls_server_name)
    _override(cluster, "insecure-skip-tls-verify", flags.insecure_skip_tls_verify, *trust)
    _override(cluster, "certificate-authority", flags.certificate_authority, *trust)
    _override(user, "token", flags.token, "tokenFile", "exec", "auth-provider")
    _override(user, "client-certificate", flags.client_certificate, "client-certificate-data")
    _override(user, "client-key", flags.client_key, "client-key-data")
    _override(user, "as", flags.as_user)
    _override(user, "as-groups", flags.as_groups)
    _override(user, "as-uid", flags.as_uid)
    _override(user, "as-user-extra", flags.as_user_extra)
    return Target(cluster, user, target.namespace)


def _override(entry: Json, field: str, value: Any, *displaced: str) -> None:
    if value:
        for other in displaced:
            entry.pop(other, None)
        entry[field] = value

"""This module finds the cluster and the user to connect as, from kubectl's flags, the kubeconfigs or the Pod."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kueue.kube.auth.files import read_credential
from kueue.kube.client.errors import KubeconfigError
from kueue.objects import Json

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@dataclass(frozen=True, slots=True)
class Overrides:
    """These are kubectl's connection flags. An empty value leaves the kubeconfig's in force."""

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
class RestConfig:
    """This is one cluster and one user, under the kubeconfig's own field names, with every path absolute."""

    cluster: Json
    user: Json
    namespace: str
    untrusted: bool = False  # If someone else wrote the kubeconfig, errors and logs must not show its credentials.
    user_source: tuple[Path, str] | None = None  # This is the file that defines the user, and the user's name in it.


def find_rest_config(
    kubeconfig: str | os.PathLike[str] | None, context: str | None, overrides: Overrides
) -> RestConfig:
    """Use the named file, else $KUBECONFIG, else ~/.kube/config, else the Pod's ServiceAccount."""
    rest_config, paths = RestConfig({}, {}, "default"), _paths(kubeconfig)
    if paths or context or overrides.cluster or overrides.user:
        rest_config = _from_kubeconfig(paths, context, overrides)
    if not (rest_config.cluster or overrides.server or kubeconfig) and "KUBERNETES_SERVICE_HOST" in os.environ:
        rest_config = _in_cluster()
    rest_config = _overridden(rest_config, overrides)
    if not rest_config.cluster.get("server"):
        if kubeconfig:
            raise KubeconfigError(
                f"no cluster is configured: {kubeconfig} has no current-context that leads to a server"
            )
        raise KubeconfigError("no cluster is configured: pass --kubeconfig, set KUBECONFIG or choose a context")
    return rest_config


def entry_names(kubeconfig: str | None, section: str) -> list[str]:
    """Return the names under "contexts", "clusters" or "users"."""
    from kueue.kube.auth.kubeconfig import Kubeconfig

    return Kubeconfig(_paths(kubeconfig)).names(section)


def service_account_config(server: str, folder: Path) -> RestConfig:
    """Connect as a Pod does. The folder holds the files of a ServiceAccount's volume."""
    return RestConfig(
        {"server": server, "certificate-authority": str(folder / "ca.crt")},
        {"tokenFile": str(folder / "token")},
        read_credential(folder / "namespace"),
    )


def _paths(kubeconfig: str | os.PathLike[str] | None) -> list[Path]:
    if kubeconfig:
        return [Path(kubeconfig)]
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = (Path(entry).expanduser() for entry in listed.split(os.pathsep) if entry)
    return [path for path in paths if path.exists()]


def _from_kubeconfig(paths: list[Path], context: str | None, flags: Overrides) -> RestConfig:
    from kueue.kube.auth.kubeconfig import Kubeconfig

    config = Kubeconfig(paths)
    context = context or config.current_context
    chosen = config.entry("contexts", context) if context else {}
    cluster, user = flags.cluster or chosen.get("cluster"), flags.user or chosen.get("user")
    rest_config = RestConfig(
        config.entry("clusters", cluster) if cluster else {}, {}, chosen.get("namespace") or "default"
    )
    # kubectl connects with no credentials when a context names a user that no file defines.
    if user and (flags.user or user in config.names("users")):
        source = config.file_of("users", user), user
        return dataclasses.replace(rest_config, user=config.entry("users", user), user_source=source)
    return rest_config


def _in_cluster() -> RestConfig:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return service_account_config(server, SERVICE_ACCOUNT)


def _overridden(rest_config: RestConfig, flags: Overrides) -> RestConfig:
    cluster, user = dict(rest_config.cluster), dict(rest_config.user)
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
    return dataclasses.replace(rest_config, cluster=cluster, user=user)


def _override(entry: Json, field: str, value: Any, *displaced: str) -> None:
    if value:
        for other in displaced:
            entry.pop(other, None)
        entry[field] = value

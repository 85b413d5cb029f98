"""This module runs a kubeconfig's exec credential plugin as kubectl does.

kubernetes-asyncio builds the plugin's command line and environment. We start the process ourselves, because the library
hides what the plugin says on stderr, ignores `interactiveMode`, and does not pass on the cluster's details.
"""

import asyncio
import base64
import json
import os
from datetime import datetime
from subprocess import DEVNULL, PIPE

from kubernetes_asyncio.config import ConfigException
from kubernetes_asyncio.config.exec_provider import ExecProvider
from kubernetes_asyncio.config.kube_config import ConfigNode
from pydantic import BaseModel, Field, ValidationError

from kueue.kube.auth.files import read_pem
from kueue.kube.auth.rest_config import RestConfig
from kueue.kube.client.errors import KubeconfigError
from kueue.objects import Json

TIMEOUT_SECONDS = 300.0  # This is long enough for a login in a browser.

_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")
_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"


class Issued(BaseModel):
    """The status of the ExecCredential that a plugin prints."""

    token: str | None = None
    certificate: str | None = Field(default=None, alias="clientCertificateData")
    key: str | None = Field(default=None, alias="clientKeyData")
    expires: datetime | None = Field(default=None, alias="expirationTimestamp")


class _ExecCredential(BaseModel):
    api_version: str = Field(alias="apiVersion")
    status: Issued


async def run_plugin(rest_config: RestConfig) -> Issued:
    plugin = rest_config.user["exec"]
    try:
        provider = ExecProvider(ConfigNode("exec", plugin))
        return _issued(await _output(provider, rest_config), plugin["apiVersion"])
    except (ConfigException, OSError, TypeError, ValueError, AttributeError) as error:
        hint = plugin.get("installHint", "") if isinstance(error, FileNotFoundError) else ""
        cause = f"it gave no answer within {TIMEOUT_SECONDS:.0f} s" if isinstance(error, TimeoutError) else error
        raise KubeconfigError(
            f"the credential plugin {plugin.get('command')} failed: {cause} {hint}".strip()
        ) from error


async def _output(provider: ExecProvider, rest_config: RestConfig) -> bytes:
    spec: Json = {"interactive": _is_interactive(rest_config)}
    if rest_config.user["exec"].get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(rest_config.cluster)
    request = {"kind": "ExecCredential", "apiVersion": provider.api_version, "spec": spec}
    process = await asyncio.create_subprocess_exec(
        *provider.args,
        env=provider.env | {"KUBERNETES_EXEC_INFO": json.dumps(request)},
        stdin=None if spec["interactive"] else DEVNULL,
        stdout=PIPE,
        stderr=DEVNULL if rest_config.untrusted else None,  # The manager's log must not show a worker's credentials.
    )
    try:
        output, _ = await asyncio.wait_for(process.communicate(), TIMEOUT_SECONDS)
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        raise ValueError(f"it exited with status {process.returncode}")
    return output


def _is_interactive(rest_config: RestConfig) -> bool:
    """Return whether the plugin may read from the user's terminal."""
    mode = rest_config.user["exec"].get("interactiveMode") or "IfAvailable"
    available = os.isatty(0) and not rest_config.untrusted
    if mode not in ("Never", "IfAvailable", "Always"):
        raise ValueError("its interactiveMode must be Never, IfAvailable or Always")
    if mode == "Always" and not available:
        raise ValueError("its interactiveMode is Always, and standard input is not a terminal")
    return available and mode != "Never"


def _cluster_info(cluster: Json) -> Json:
    info = {field: cluster[field] for field in _CLUSTER_FIELDS if cluster.get(field)}
    if authority := read_pem(cluster, "certificate-authority"):
        info["certificate-authority-data"] = base64.b64encode(authority).decode()
    extensions = {each.get("name"): each.get("extension") for each in cluster.get("extensions") or ()}
    return info | {"config": extensions.get(_CLUSTER_EXTENSION)}


def _issued(output: bytes, api_version: str) -> Issued:
    try:
        reply = _ExecCredential.model_validate_json(output)
    except ValidationError as error:
        # The error's own text quotes the output, which may hold a credential.
        first = error.errors()[0]
        raise ValueError(": ".join(map(str, ("it printed no ExecCredential", *first["loc"], first["msg"])))) from None
    if reply.api_version != api_version:
        raise ValueError(f"it answered in {reply.api_version}, and the kubeconfig asks for {api_version}")
    if not (reply.status.token or reply.status.certificate):
        raise ValueError("it gave neither a token nor a client certificate")
    return reply.status

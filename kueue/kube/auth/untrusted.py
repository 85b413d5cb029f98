"""This module checks a kubeconfig that someone else wrote. No error quotes it, since any value could be a secret."""

import contextlib
from collections.abc import Collection, Iterator

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from yarl import URL

from kueue.documents import DocumentError, DocumentLimits
from kueue.kube.auth.files import PATH_FIELDS, one_document
from kueue.kube.auth.rest_config import RestConfig
from kueue.kube.client import proxy
from kueue.kube.client.errors import KubeconfigError
from kueue.objects import Json

MAX_BYTES = 128 * 1024

_MOST_VALUES = 5000


class Insecure(KubeconfigError):
    """The kubeconfig asks for something that the administrator has not allowed."""


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"), strict=True)


class _Cluster(_Part):
    server: str
    certificate_authority: str | None = None
    certificate_authority_data: str | None = None
    insecure_skip_tls_verify: bool | None = None
    tls_server_name: str | None = None
    proxy_url: str | None = None


class _User(_Part):
    token: str | None = None
    token_file: str | None = Field(default=None, alias="tokenFile")
    client_certificate: str | None = None
    client_certificate_data: str | None = None
    client_key: str | None = None
    client_key_data: str | None = None
    username: str | None = None
    password: str | None = None
    as_user: str | None = Field(default=None, alias="as")
    as_uid: str | None = None
    as_groups: list[str] | None = None
    as_user_extra: dict[str, list[str]] | None = None
    exec: Json | None = None
    auth_provider: Json | None = None


class _Context(_Part):
    cluster: str
    user: str = ""


class _Entry(_Part):
    name: str
    cluster: _Cluster | None = None
    user: _User | None = None
    context: _Context | None = None


class _Kubeconfig(_Part):
    current_context: str
    clusters: list[_Entry]
    contexts: list[_Entry]
    users: list[_Entry] | None = None


def read_untrusted(data: bytes, allowed: Collection[str]) -> RestConfig:
    """Return the current context. `allowed` holds any of ExecPlugins, FileReferences and UnverifiedTLS."""
    config = _parse(data)
    context = next((each.context for each in config.contexts if each.name == config.current_context), None)
    if context is None:
        raise KubeconfigError("the kubeconfig's current-context is none of its contexts")
    cluster = next((each.cluster for each in config.clusters if each.name == context.cluster), None)
    user = next((each.user or _User() for each in config.users or () if each.name == context.user), None)
    if cluster is None or (user is None and context.user):
        raise KubeconfigError("the kubeconfig lacks the cluster or the user of its current context")
    rest_config = RestConfig(_given(cluster), _given(user) if user else {}, "default", untrusted=True)
    for risk, cause in _risks(rest_config):
        if risk not in allowed:
            raise Insecure(f"the kubeconfig {cause}, and multiKueue.allowInKubeconfigs does not list {risk}")
    return rest_config


def _parse(data: bytes) -> _Kubeconfig:
    try:
        return _Kubeconfig.model_validate(one_document(data, DocumentLimits(MAX_BYTES, _MOST_VALUES)))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"][:4])) or "the file"
        fault = "must be a mapping" if first["type"] == "model_type" else first["msg"]
        raise KubeconfigError(f"not a kubeconfig: {where}: {fault}") from None
    except DocumentError as error:
        raise KubeconfigError(f"the kubeconfig cannot be read: {error}") from None


def _given(part: _Part) -> Json:
    return {name: value for name, value in part.model_dump(by_alias=True).items() if value}


def _risks(rest_config: RestConfig) -> Iterator[tuple[str, str]]:
    both = rest_config.cluster | rest_config.user
    yield from (("ExecPlugins", f"has {name}") for name in ("exec", "auth-provider") if name in both)
    yield from (("FileReferences", f"names a file in {name}") for name in PATH_FIELDS if name in both)
    if "insecure-skip-tls-verify" in both:
        yield "UnverifiedTLS", "has insecure-skip-tls-verify"
    if _address(both, "server", ("http", "https")).scheme != "https":
        yield "UnverifiedTLS", "has a server without TLS"
    if "proxy-url" in both:
        _address(both, "proxy-url", proxy.SCHEMES)


def _address(entry: Json, field: str, schemes: tuple[str, ...]) -> URL:
    """Errors quote addresses, so these may hold no secret."""
    with contextlib.suppress(ValueError):
        url = URL(entry.get(field, ""))
        extras = url.user or url.password or url.query_string or url.fragment
        if url.scheme in schemes and url.host and not extras:
            return url
    raise KubeconfigError(
        f"the kubeconfig's {field} must be a URL ({', '.join(schemes)}) with no user, password or query"
    )

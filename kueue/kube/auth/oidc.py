"""This module gives the ID token of a kubeconfig's `oidc` auth provider, and refreshes it as client-go does.

Many identity providers accept a refresh token only once. The new one is therefore saved in the kubeconfig, where
kubectl and the next command find it, and the file is locked from before the old one is spent.
"""

import base64
import json
import os
import time
from typing import Any
from urllib.parse import quote_plus

import aiohttp
from kubernetes_asyncio.config import ConfigException
from kubernetes_asyncio.config.openid import OpenIDRequestor
from yarl import URL

from kueue.kube.auth.files import read_pem
from kueue.kube.auth.kubeconfig import editing_user
from kueue.kube.auth.rest_config import RestConfig
from kueue.kube.certs.bundle import client_context
from kueue.kube.client.errors import KubeconfigError
from kueue.kube.client.proxy import new_session, proxy_for
from kueue.objects import Json

EXPIRY_MARGIN_SECONDS = 10.0
REQUEST_SECONDS = 10.0


async def id_token(rest_config: RestConfig) -> tuple[str, float]:
    """Return a valid ID token, and the time at which to ask again."""
    config = _config(rest_config.user)
    if time.time() >= _refresh_time(config):
        if rest_config.user_source is None:
            await _refresh(config)
        else:
            async with editing_user(*rest_config.user_source) as user:
                # Another command, or kubectl, may have spent our refresh token since we read the file.
                if time.time() >= _refresh_time(stored := _config(user)):
                    await _refresh(stored)
            config.update(stored)
    return config["id-token"], _refresh_time(config)


def _config(user: Json) -> Json:
    config = (user.get("auth-provider") or {}).get("config")
    if not (isinstance(config, dict) and config.get("idp-issuer-url") and config.get("client-id")):
        raise KubeconfigError("the auth-provider oidc needs a config with an idp-issuer-url and a client-id")
    return config


def _refresh_time(config: Json) -> float:
    if not config.get("id-token"):
        return 0
    try:
        _, claims, _ = config["id-token"].split(".")
        return float(json.loads(base64.urlsafe_b64decode(claims + "==")).get("exp", 0)) - EXPIRY_MARGIN_SECONDS
    except (ValueError, TypeError, AttributeError):
        raise KubeconfigError("the id-token of the auth-provider oidc is not a JWT: log in again") from None


async def _refresh(config: Json) -> None:
    """Put new tokens in `config`."""
    if not config.get("refresh-token"):
        raise KubeconfigError("the auth-provider oidc has no valid id-token and no refresh-token: log in again")
    try:
        tokens = dict(await _Requestor(config).refresh_token(config["refresh-token"]))
    except ConfigException as error:
        status = getattr(error.__cause__, "status", "")
        raise KubeconfigError(f"{error}: {config['idp-issuer-url']} answered with status {status}") from error
    except (aiohttp.ClientError, OSError, ValueError, TypeError, KeyError) as error:
        cause = str(error) or type(error).__name__
        raise KubeconfigError(f"oidc: cannot refresh the token at {config['idp-issuer-url']}: {cause}") from error
    # This comes first, so that the new refresh token is saved even if the reply is of no other use.
    config["refresh-token"] = tokens.get("refresh_token") or config["refresh-token"]
    if not tokens.get("id_token"):
        raise KubeconfigError("oidc: the identity provider sent no id_token: log in again, with the scope openid")
    config["id-token"] = tokens["id_token"]


class _Requestor(OpenIDRequestor):
    """The library's own session does not verify the provider's certificate, and cannot serve a public client."""

    def __init__(self, config: Json) -> None:
        super().__init__(str(config["client-id"]), str(config.get("client-secret") or ""), config["idp-issuer-url"])
        self._tls = client_context(read_pem(config, "idp-certificate-authority"))

    def _client_session(self) -> aiohttp.ClientSession:
        return new_session(
            proxy_for(URL(self._issuer_url), os.environ),
            {"ssl": self._tls},
            headers=self._default_headers,
            raise_for_status=True,
            timeout=aiohttp.ClientTimeout(REQUEST_SECONDS),
        )

    async def _post(self, client: aiohttp.ClientSession, *args: Any, **kwargs: Any) -> Any:
        """Providers want the client's credentials either in a header or in the form. client-go tries both too."""
        client_auth = f"{quote_plus(self._client_id)}:{quote_plus(self._client_secret)}"
        header = {"Authorization": f"Basic {base64.b64encode(client_auth.encode()).decode()}"}
        try:
            return await super()._post(client, *args, headers=header, **kwargs)
        except aiohttp.ClientResponseError:
            secret = {"client_secret": self._client_secret} if self._client_secret else {}
            return await super()._post(client, *args, data={**kwargs["data"], "client_id": self._client_id, **secret})

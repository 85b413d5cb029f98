"""These tests refresh and save a kubeconfig's OIDC tokens, against an identity provider of their own."""

import asyncio
import base64
import json
import os
import ssl
import time

import pytest
import yaml
from aiohttp import web
from aiohttp.test_utils import TestServer

from kueue.kube.auth.credentials import Credentials
from kueue.kube.auth.rest_config import Overrides, find_rest_config
from kueue.kube.certs.bundle import load_key_pair
from kueue.kube.client.errors import KubeconfigError
from tests.support.live.tls import loopback_bundle

CONTEXTS = """\
current-context: a
contexts: [{name: a, context: {cluster: a, user: ann}}]
clusters: [{name: a, cluster: {server: "https://127.0.0.1:1"}}]
"""


def jwt(seconds_left):
    """The claim `name` puts the characters of URL-safe base64 in the token."""
    claims = json.dumps({"name": "???>>>", "exp": time.time() + seconds_left})
    return f"e30.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.c2ln"


class Provider:
    """It accepts each refresh token once, from a client that names itself in the form."""

    def __init__(self):
        self.refreshes = 0
        self.id_token = jwt(120)
        self.rotates = True

    async def discovery(self, request):
        return web.json_response({"token_endpoint": str(request.url.with_path("/token"))})

    async def token(self, request):
        form = await request.post()
        if (form.get("client_id"), form["refresh_token"]) != ("kubectl", f"refresh-{self.refreshes}"):
            raise web.HTTPBadRequest
        self.refreshes += 1
        rotated = {"refresh_token": f"refresh-{self.refreshes}"} if self.rotates else {}
        return web.json_response({"id_token": self.id_token, **rotated})


@pytest.fixture
async def provider(tmp_path, monkeypatch):
    """The user is defined in the second of two files, which is reached through a symbolic link."""
    bundle, tls = loopback_bundle(tmp_path / "pki"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    load_key_pair(tls, bundle.certificate, bundle.key)
    provider, application = Provider(), web.Application()
    application.router.add_get("/.well-known/openid-configuration", provider.discovery)
    application.router.add_post("/token", provider.token)
    server = TestServer(application)
    await server.start_server(ssl=tls)
    config = {
        "idp-issuer-url": str(server.make_url("/")),
        "idp-certificate-authority-data": base64.b64encode(bundle.ca).decode(),
        "client-id": "kubectl",
        "id-token": jwt(-60),
        "refresh-token": "refresh-0",
    }
    users = [
        {"name": "ann", "user": {"auth-provider": {"name": "oidc", "config": config}}},
        {"name": "y", "user": {"tokenFile": "relative"}},
    ]
    (tmp_path / "contexts").write_text(CONTEXTS)
    (tmp_path / "users").write_text(json.dumps({"users": users, "preferences": {"colors": True}}))
    (tmp_path / "users").chmod(0o640)
    (tmp_path / "link").symlink_to("users")
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'contexts'}{os.pathsep}{tmp_path / 'link'}")
    yield provider
    await server.close()


def new_command():
    return Credentials(find_rest_config(None, None, Overrides()))


def oidc_config(document):
    return document["users"][0]["user"]["auth-provider"]["config"]


def stored(folder):
    return yaml.safe_load((folder / "users").read_text())


@pytest.mark.parametrize(("rotates", "refresh_token"), [(True, "refresh-1"), (False, "refresh-0")])
async def test_new_tokens_are_saved_and_nothing_else_changes(provider, tmp_path, rotates, refresh_token):
    provider.rotates = rotates
    expected, files, before = stored(tmp_path), set(tmp_path.iterdir()), (tmp_path / "users").stat()
    oidc_config(expected).update({"id-token": provider.id_token, "refresh-token": refresh_token})
    for _ in range(2):
        assert (await new_command().current()).headers == (("Authorization", f"Bearer {provider.id_token}"),)
    assert (provider.refreshes, stored(tmp_path)) == (1, expected)
    after = (tmp_path / "users").stat()
    assert after.st_mode == before.st_mode
    assert after.st_ino != before.st_ino  # It was replaced whole, so no reader saw half of it.
    assert (tmp_path / "link").is_symlink()
    assert ((tmp_path / "contexts").read_text(), set(tmp_path.iterdir())) == (CONTEXTS, files)


async def test_commands_that_run_together_spend_the_refresh_token_once(provider):
    identities = await asyncio.gather(*(command.current() for command in [new_command() for _ in range(3)]))
    assert {each.headers for each in identities} == {(("Authorization", f"Bearer {provider.id_token}"),)}
    assert provider.refreshes == 1


async def test_the_new_refresh_token_is_saved_even_if_no_id_token_comes(provider, tmp_path):
    provider.id_token = None
    with pytest.raises(KubeconfigError, match="sent no id_token"):
        await new_command().current()
    assert oidc_config(stored(tmp_path))["refresh-token"] == "refresh-1"


async def test_the_refresh_token_is_not_spent_while_the_file_cannot_be_saved(provider, tmp_path, monkeypatch):
    monkeypatch.setattr("kueue.kube.auth.kubeconfig.LOCK_WAIT_SECONDS", 0)
    (tmp_path / "link.lock").touch()
    with pytest.raises(KubeconfigError, match=r"delete .*link\.lock"):
        await new_command().current()
    assert provider.refreshes == 0


async def test_the_refresh_token_is_not_sent_to_a_provider_that_cannot_be_verified(provider, tmp_path):
    document = stored(tmp_path)
    del oidc_config(document)["idp-certificate-authority-data"]
    oidc_config(document).update({"client-secret": "unused", "id-token": ""})
    (tmp_path / "users").write_text(json.dumps(document))
    with pytest.raises(KubeconfigError, match="CERTIFICATE_VERIFY_FAILED"):
        await new_command().current()

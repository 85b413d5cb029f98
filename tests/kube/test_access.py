"""These tests check how a server authenticates and authorizes its callers, against a real API server."""

import dataclasses
from functools import partial

import aiohttp
import pytest
from aiohttp import web

from kueue.kube.client.errors import Undecided
from kueue.kube.serving import access
from kueue.kube.serving.access import FrontProxy, Reviewer, User
from kueue.kube.serving.server import Server, new_application
from kueue.kube.serving.tls_options import TlsOptions
from kueue.objects.builtin import CONFIG_MAPS, PODS
from kueue.sandbox.pki import Authority
from tests.support.live.tls import loopback_bundle, trusting
from tests.support.waiting import eventually

CLAIMS = [
    ("X-Remote-User", "ann"),
    ("X-Remote-Group", "a"),
    ("X-Remote-Group", "b"),
    ("X-Remote-Extra-Example.com%2FScope", "1"),
    ("X-Remote-Extra-Example.com%2FScope", "2"),
]
ANN = {
    "name": "ann",
    "groups": ["a", "b", "system:authenticated"],
    "uid": "",
    "extra": {"example.com/scope": ["1", "2"]},
}


@pytest.fixture
async def ask(admin, tmp_path, spawn):
    """Asks a server who it takes the caller for: by the front proxy's headers, or else by the token."""

    async def whoami(request):
        user = front_proxy.identify(request) or await Reviewer(admin).bearer(request)
        return web.json_response(user and dataclasses.asdict(user))

    async def ask(client_pair=None, headers=CLAIMS):
        if client_pair not in contexts:  # One for each caller, who thus keeps a connection open.
            contexts[client_pair] = trusting(bundle, client_pair)
        try:
            async with session.get(
                f"https://127.0.0.1:{server.port}", ssl=contexts[client_pair], headers=headers
            ) as reply:
                return await reply.json()
        except aiohttp.ClientConnectionError:
            return "refused"

    application, bundle, contexts = new_application(), loopback_bundle(tmp_path / "serving"), {}
    application.router.add_get("/", whoami)
    async with Server(application, "127.0.0.1", 0, TlsOptions()) as server, aiohttp.ClientSession() as session:
        server.set_certificate(bundle)
        front_proxy = FrontProxy(admin, server.set_client_ca)
        spawn(front_proxy.run())
        await front_proxy.synced.wait()
        yield ask


async def test_a_bearer_token_names_its_owner(control_plane, ask):
    assert (await ask(headers={"Authorization": f"bearer {control_plane.admin_token}"}))["name"] == "admin"
    for header in ("Bearer wrong", "Bearer", "Bearer é", f"Basic {control_plane.admin_token}"):
        assert await ask(headers={"Authorization": header}) is None


async def test_rbac_decides_on_every_attribute(control_plane, admin, namespace):
    for command in ("role r --verb=get --resource=pods/log --resource-name=a", "rolebinding r --role=r --group=team"):
        await control_plane.kubectl("create", "-n", namespace, *command.split())
    reviewer, ann = Reviewer(admin, deny_seconds=0), User("ann", ("team", "system:authenticated"))
    await eventually(lambda: reviewer.may(ann, "get", PODS, namespace, "a", "log"))
    reviewer = Reviewer(admin)
    granted = {"user": ann, "verb": "get", "resource": PODS, "namespace": namespace, "name": "a", "subresource": "log"}
    assert await reviewer.may(**granted)
    others = {
        "user": User("ann"),
        "verb": "list",
        "resource": CONFIG_MAPS,
        "namespace": "",
        "name": "b",
        "subresource": "",
    }
    for attribute, other in others.items():
        assert not await reviewer.may(**granted | {attribute: other})
    assert await reviewer.may_request(ann, "get", "/version")
    assert not await reviewer.may_request(ann, "get", "/metrics")


async def test_answers_are_kept_within_a_bound_and_errors_are_not(control_plane, proxy, proxied, monkeypatch):
    monkeypatch.setattr(access, "REMEMBERED", 2)
    reviewer = Reviewer(proxied, token_seconds=600, deny_seconds=600)
    for token in (control_plane.admin_token, "a", control_plane.admin_token, "a", "b", control_plane.admin_token):
        await reviewer.authenticate(token)
    assert proxy.count("tokenreviews") == 4
    proxy.refuse("subjectaccessreviews", 500)
    with pytest.raises(Undecided):
        await reviewer.may_request(User("ann"), "get", "/metrics")
    for _ in range(2):
        assert not await reviewer.may_request(User("ann"), "get", "/metrics")
    assert proxy.count("subjectaccessreviews") == 2


async def test_identity_headers_count_only_from_the_present_front_proxy(control_plane, admin, ask, tmp_path):
    folder = control_plane.ca_file.parent
    authority = Authority(folder, "front-proxy-ca")
    genuine = authority.issue("genuine", "front-proxy")

    async def takes(pair, expected):
        assert await ask(pair) == expected

    await eventually(partial(takes, genuine, ANN))
    assert await ask(genuine, headers=CLAIMS[1:]) is None
    await takes(None, None)
    await takes(authority.issue("misnamed", "someone-else"), None)
    await takes(Authority(folder, "ca").issue("a-user", "front-proxy"), "refused")

    # The API server puts its own CA back, so only the new one's arrival can be shown here.
    successor = Authority(tmp_path, "successor")
    successor.create()
    patch = {"data": {"requestheader-client-ca-file": successor.certificate.read_text()}}
    await admin.merge_patch(CONFIG_MAPS, "kube-system/extension-apiserver-authentication", patch)
    pair = successor.issue("proxy", "front-proxy")
    await eventually(partial(takes, pair, ANN))

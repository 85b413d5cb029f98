"""These tests check the client's verbs, errors, retries and credentials against a real API server."""

import asyncio
import json
import time

import pytest

from kueue.kube.auth import credentials, rest_config
from kueue.kube.auth.rest_config import Overrides
from kueue.kube.client.errors import (
    AlreadyExists,
    ApiError,
    Conflict,
    Forbidden,
    Invalid,
    KubeconfigError,
    NotFound,
    NotLeader,
    Unauthorized,
    Undecided,
    Unreachable,
)
from kueue.kube.client.rest import Client
from kueue.objects import Resource
from kueue.objects.builtin import CONFIG_MAPS, NAMESPACES
from kueue.sandbox.pki import Authority
from tests.support.widgets import WIDGETS, install

SELF_REVIEWS = Resource("authentication.k8s.io", "v1", "selfsubjectreviews", "SelfSubjectReview", namespaced=False)


def thing(namespace, name="a", **fields):
    return {"metadata": {"namespace": namespace, "name": name}, **fields}


async def who_am_i(client):
    return (await client.create(SELF_REVIEWS, {}))["status"]["userInfo"]


def with_user(plane, folder, user):
    config = json.loads(plane.kubeconfig.read_text())
    config["users"][0]["user"] = user
    (folder / "config").write_text(json.dumps(config))
    return folder / "config"


def plugin(folder, **status):
    """An exec plugin that prints a file, and leaves a mark each time it runs."""
    version = "client.authentication.k8s.io/v1"
    (folder / "issued").write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))
    (folder / "plugin").write_text(f"#!/bin/sh\necho >> '{folder}/runs'\ncat '{folder}/issued'\n")
    (folder / "plugin").chmod(0o700)
    return {"exec": {"apiVersion": version, "command": "./plugin"}}


async def test_each_verb_has_its_effect(admin, namespace):
    key = f"{namespace}/a"
    created = await admin.create(CONFIG_MAPS, thing(namespace, data={"a": "1"}))
    await admin.replace(CONFIG_MAPS, created | {"data": {"b": "2"}})
    await admin.merge_patch(CONFIG_MAPS, key, {"data": {"c": "3"}}, field_manager="patcher")
    await admin.json_patch(CONFIG_MAPS, key, [{"op": "add", "path": "/data/d", "value": "4"}])
    await admin.apply(CONFIG_MAPS, thing(namespace, data={"c": "5"}), "applier")
    stored = await admin.get(CONFIG_MAPS, key)
    assert stored["data"] == {"b": "2", "c": "5", "d": "4"}
    assert {entry["manager"] for entry in stored["metadata"]["managedFields"]} == {"kueue", "applier"}
    await admin.delete(CONFIG_MAPS, key, uid=stored["metadata"]["uid"])
    assert await admin.find(CONFIG_MAPS, key) is None
    assert admin.hooks.requests["patch", "configmaps", 200] == 2


async def test_a_dry_run_changes_nothing(admin, namespace):
    created = await admin.create(CONFIG_MAPS, thing(namespace))
    await admin.create(CONFIG_MAPS, thing(namespace, "b"), dry_run=True)
    await admin.merge_patch(CONFIG_MAPS, f"{namespace}/a", {"data": {"c": "3"}}, dry_run=True)
    await admin.delete(CONFIG_MAPS, f"{namespace}/a", dry_run=True)
    assert await admin.list(CONFIG_MAPS, namespace) == [created]


async def test_each_refusal_has_its_own_type(admin, namespace):
    key = f"{namespace}/a"
    created = await admin.create(CONFIG_MAPS, thing(namespace))
    await admin.merge_patch(CONFIG_MAPS, key, {"data": {"a": "1"}})
    for refusal, call in [
        (AlreadyExists, lambda: admin.create(CONFIG_MAPS, thing(namespace))),
        (Conflict, lambda: admin.replace(CONFIG_MAPS, created)),
        (Conflict, lambda: admin.delete(CONFIG_MAPS, key, uid="another")),
        (Conflict, lambda: admin.apply(CONFIG_MAPS, thing(namespace, data={"a": "2"}), "rival", force=False)),
        (Invalid, lambda: admin.create(CONFIG_MAPS, thing(namespace, "Not A Name"))),
        (NotFound, lambda: admin.list(Resource("absent.example.com", "v1", "things", "Thing"))),
    ]:
        with pytest.raises(refusal):
            await call()


async def test_an_empty_name_never_reaches_the_collection(admin, namespace):
    await admin.create(CONFIG_MAPS, thing(namespace))
    with pytest.raises(NotFound):
        await admin.delete(CONFIG_MAPS, f"{namespace}/")
    assert len(await admin.list(CONFIG_MAPS, namespace)) == 1


async def test_a_list_is_paged_filtered_and_typed(admin, namespace):
    for name in "abcde":
        await admin.create(CONFIG_MAPS, thing(namespace, name))
    pages = admin.pages(CONFIG_MAPS, namespace, field_selector="metadata.name!=c", page_size=2)
    pages = [[(item["kind"], item["metadata"]["name"]) for item in page["items"]] async for page in pages]
    assert pages == [[("ConfigMap", "a"), ("ConfigMap", "b")], [("ConfigMap", "d"), ("ConfigMap", "e")]]


async def test_apply_carries_any_text_to_a_status(admin, namespace):
    await install(admin)
    await admin.create(WIDGETS, thing(namespace))
    status = {"message": "😀 \x7f \x85 \x9f \u2028 x \ufeff \uffff \x00 é"}
    assert (await admin.apply(WIDGETS, thing(namespace, status=status), "test", "status"))["status"] == status


async def test_one_deeply_nested_object_does_not_stop_a_list(control_plane, admin, namespace):
    await install(admin)
    await admin.create(WIDGETS, thing(namespace, "plain", spec={"text": '"[{'}))
    deep = json.dumps(thing(namespace, "deep", spec="HERE", apiVersion="example.com/v1", kind="Widget"))
    deep = deep.replace('"HERE"', "[" * 1500 + "]" * 1500)
    await control_plane.kubectl("create", "--raw", WIDGETS.path(namespace), "-f", "-", stdin=deep)
    listed = await admin.list(WIDGETS, namespace)
    assert [item["metadata"]["name"] for item in listed] == ["deep", "plain"]
    assert listed[1]["spec"] == {"text": '"[{'}


async def test_warnings_reach_the_hook(admin, namespace):
    warnings = []
    admin.hooks.on_warning = warnings.append
    await admin.create(CONFIG_MAPS, thing(namespace, typo=1))
    assert warnings == ['unknown field "typo"']


async def test_429s_are_retried_after_the_stated_time_but_not_for_ever(proxy, proxied, namespace):
    proxy.refuse("POST", 429, "Retry-After: 1\r\n")
    started = time.monotonic()
    await proxied.create(CONFIG_MAPS, thing(namespace))
    assert time.monotonic() - started >= 0.99
    for _ in range(20):
        proxy.refuse("GET", 429, "Retry-After: 0\r\n")
    with pytest.raises(ApiError, match="429"):
        await proxied.get(NAMESPACES, namespace)
    assert proxy.count("GET") == 11


async def test_a_write_whose_reply_is_lost_is_undecided_and_not_sent_again(proxy, proxied, namespace):
    created = await proxied.create(CONFIG_MAPS, thing(namespace))
    proxy.cut_after.append("PUT")
    with pytest.raises(Unreachable):
        await proxied.replace(CONFIG_MAPS, created | {"data": {"a": "1"}})
    assert proxy.count("PUT") == 1
    assert (await proxied.get(CONFIG_MAPS, f"{namespace}/a"))["data"] == {"a": "1"}


async def test_a_refusal_after_a_5xx_leaves_the_write_undecided(proxy, proxied, namespace):
    await proxied.create(CONFIG_MAPS, thing(namespace))
    proxy.refuse("POST", 504, "Retry-After: 0\r\n")
    with pytest.raises(Undecided, match="504"):
        await proxied.create(CONFIG_MAPS, thing(namespace))


async def test_silence_ends_in_a_time_out(proxy, proxied):
    proxy.hold("GET")
    async with proxied.sibling(request_timeout=0.1) as impatient:
        with pytest.raises(Unreachable, match="timed out"):
            await impatient.get(NAMESPACES, "default")


async def test_the_guard_is_asked_before_each_try_and_only_for_writes(proxy, proxied, namespace):
    allowed = [30.0]

    def guard():
        if not allowed:
            raise NotLeader
        return allowed.pop()

    proxied.write_guard = guard
    proxy.refuse("POST", 429, "Retry-After: 0\r\n")
    with pytest.raises(NotLeader):
        await proxied.create(CONFIG_MAPS, thing(namespace))
    assert proxy.count("POST") == proxy.count("timeout=30000ms") == 1
    assert await proxied.list(CONFIG_MAPS, namespace) == []
    async with proxied.sibling() as unguarded:
        await unguarded.create(CONFIG_MAPS, thing(namespace))


async def test_requests_beyond_the_burst_wait_for_the_rate(control_plane):
    async with await Client.connect(control_plane.kubeconfig, qps=20, burst=2) as client:
        started = time.monotonic()
        await asyncio.gather(*(client.get(NAMESPACES, "default") for _ in range(8)))
        assert time.monotonic() - started >= 0.29


async def test_client_certificates_tokens_and_impersonation_name_the_user(control_plane):
    async with await Client.connect(control_plane.user_kubeconfig("ann")) as client:
        assert (await who_am_i(client))["username"] == "ann"
        with pytest.raises(Forbidden):
            await client.list(CONFIG_MAPS)
    flags = Overrides(as_user="bob", as_groups=("a", "b"), as_uid="7", as_user_extra={"example.com/k": ["1", "2"]})
    async with await Client.connect(control_plane.kubeconfig, overrides=flags) as client:
        assert await who_am_i(client) == {
            "username": "bob",
            "uid": "7",
            "groups": ["a", "b", "system:authenticated"],
            "extra": {"example.com/k": ["1", "2"]},
        }
    async with await Client.connect(control_plane.kubeconfig, overrides=Overrides(token="wrong")) as client:
        with pytest.raises(Unauthorized):
            await who_am_i(client)


async def test_the_server_is_verified_unless_the_user_says_not_to(control_plane, tmp_path):
    other_ca = Authority(tmp_path, "other_ca")
    other_ca.create()
    for flags in (Overrides(certificate_authority=str(other_ca.certificate)), Overrides(tls_server_name="other.test")):
        async with await Client.connect(control_plane.kubeconfig, overrides=flags) as client:
            with pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
                await who_am_i(client)
    flags = Overrides(tls_server_name="other.test", insecure_skip_tls_verify=True)
    async with await Client.connect(control_plane.kubeconfig, overrides=flags) as client:
        assert (await who_am_i(client))["username"] == "admin"


async def test_in_a_pod_the_token_is_read_again_after_a_401_and_with_time(control_plane, tmp_path, monkeypatch):
    monkeypatch.setattr(rest_config, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setattr(credentials, "REREAD_SECONDS", 0)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(control_plane.port))
    await control_plane.kubectl("create", "serviceaccount", "rotated")
    (tmp_path / "ca.crt").write_bytes(control_plane.ca_file.read_bytes())
    (tmp_path / "namespace").write_text("home\n")
    (tmp_path / "token").write_text(control_plane.admin_token)
    async with await Client.connect() as client:
        assert (client.namespace, (await who_am_i(client))["username"]) == ("home", "admin")
        (tmp_path / "token").write_text(await control_plane.service_account_token("default", "rotated"))
        assert (await who_am_i(client))["username"] == "system:serviceaccount:default:rotated"
    monkeypatch.setattr(credentials, "REREAD_SECONDS", 3600)
    (tmp_path / "token").write_text("expired")
    async with await Client.connect() as client:
        (tmp_path / "token").write_text(control_plane.admin_token + "\n")
        assert (await who_am_i(client))["username"] == "admin"


async def test_a_plugin_runs_again_once_for_all_the_requests_that_got_a_401(control_plane, tmp_path):
    async with await Client.connect(with_user(control_plane, tmp_path, plugin(tmp_path, token="revoked"))) as client:
        plugin(tmp_path, token=control_plane.admin_token)
        users = await asyncio.gather(*(who_am_i(client) for _ in range(5)))
    assert {user["username"] for user in users} == {"admin"}
    assert (tmp_path / "runs").read_text() == "\n\n"


async def test_a_plugins_client_certificate_is_renewed_when_it_expires(control_plane, tmp_path):
    def issue(user, **more):
        pair = Authority(control_plane.ca_file.parent, "ca").issue(user, user)
        certificate, key = pair.certificate.read_text(), pair.key.read_text()
        return plugin(tmp_path, clientCertificateData=certificate, clientKeyData=key, **more)

    config = with_user(control_plane, tmp_path, issue("first", expirationTimestamp="2020-01-01T00:00:00Z"))
    async with await Client.connect(config) as client:
        assert (await who_am_i(client))["username"] == "first"
        issue("second")
        assert (await who_am_i(client))["username"] == "second"


async def test_an_auth_providers_stored_token_is_used(control_plane, tmp_path):
    user = {"auth-provider": {"name": "gcp", "config": {"access-token": control_plane.admin_token}}}
    async with await Client.connect(with_user(control_plane, tmp_path, user)) as client:
        assert (await who_am_i(client))["username"] == "admin"


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        ({"exec": {"apiVersion": "v1", "command": "./absent", "installHint": "Install it."}}, "absent.*Install it"),
        ({"auth-provider": {"name": "azure"}}, "'azure' is not supported"),
        ({"tokenFile": "absent"}, "cannot read .*absent"),
        ({"token": "two\nlines"}, "cannot be sent"),
        ({"client-certificate-data": "AAAA", "client-key-data": "AAAA"}, "not a matching PEM pair"),
        ({"client-certificate-data": "A"}, "client-certificate-data is not base64"),
    ],
)
async def test_unusable_credentials_are_named(control_plane, tmp_path, user, cause):
    with pytest.raises(KubeconfigError, match=cause):
        await Client.connect(with_user(control_plane, tmp_path, user))

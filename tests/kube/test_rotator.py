"""These tests run the certificate rotator and the CA injector with no more rights than an install gives them."""

import base64
import json
from datetime import UTC, datetime, timedelta

import pytest

from kueue.kube.certs import injector as injection
from kueue.kube.certs.injector import CaInjector
from kueue.kube.certs.rotator import FolderReloader, SecretRotator
from kueue.kube.certs.self_signed import Lifetimes, maintain
from kueue.kube.client.rest import Client
from kueue.objects import dig
from kueue.objects.builtin import API_SERVICES, CRDS, SECRETS, VALIDATING_WEBHOOKS
from tests.support.waiting import consistently, eventually
from tests.support.widgets import WIDGETS, definition

NAMES = ["hook.system.svc"]
SERVICE = {"namespace": "system", "name": "hook"}
TARGETS = [(VALIDATING_WEBHOOKS, "hooks"), (CRDS, WIDGETS.qualified_name), (API_SERVICES, "v1.seen.example.com")]


@pytest.fixture(scope="module")
async def replica(control_plane):
    rules = [
        {
            "apiGroups": [resource.group],
            "resources": [resource.plural],
            "resourceNames": [name],
            "verbs": ["get", "list", "watch", "patch", *(["create"] if resource == SECRETS else [])],
        }
        for resource, name in [*TARGETS, (SECRETS, "certs")]
    ]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "replica"}}
    await control_plane.kubectl("create", "-f", "-", stdin=json.dumps(role | {"rules": rules}))
    await control_plane.kubectl("create", "clusterrolebinding", "replica", "--clusterrole=replica", "--user=replica")
    async with await Client.connect(control_plane.user_kubeconfig("replica")) as client:
        yield client


def made(ago=timedelta(0), **lifetimes):
    return maintain({}, NAMES, datetime.now(UTC) - ago, published=False, lifetimes=Lifetimes(**lifetimes))


def new_rotator(client, namespace, served, is_published=bool, lifetimes=None):
    return SecretRotator(client, namespace, "certs", NAMES, served.append, is_published, lifetimes)


def hooks(*names):
    hook = {"clientConfig": {"service": SERVICE}, "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    return {"metadata": {"name": "hooks"}, "webhooks": [hook | {"name": f"{name}.example.com"} for name in names]}


async def test_racing_replicas_serve_one_certificate_and_remake_a_deleted_secret(admin, replica, namespace, spawn):
    served = []
    for _ in range(3):
        spawn(new_rotator(replica, namespace, served).run())
    await eventually(lambda: len(served) == 3)
    stored = (await admin.get(SECRETS, f"{namespace}/certs"))["data"]
    assert {bundle.certificate for bundle in served} == {base64.b64decode(stored["tls.crt"])}
    await admin.delete(SECRETS, f"{namespace}/certs")
    await eventually(lambda: len(served) == 6)
    assert len(set(served)) == 2


async def test_an_ageing_ca_signs_on_until_its_successor_is_published(admin, replica, namespace, spawn):
    old = made(ago=timedelta(days=3000), serving=timedelta(days=3650))
    data = {name: base64.b64encode(pem).decode() for name, pem in old.items()}
    await admin.create(SECRETS, {"metadata": {"namespace": namespace, "name": "certs"}, "data": data})
    served, published = [], set()
    spawn(
        new_rotator(replica, namespace, served, published.__contains__, Lifetimes(overlap=timedelta(seconds=0.1))).run()
    )
    await eventually(lambda: served)
    await consistently(lambda: [bundle.certificate for bundle in served] == [old["tls.crt"]], seconds=0.3)
    assert served[0].ca.endswith(old["ca.crt"]) and served[0].ca != old["ca.crt"]
    published.add(served[0].ca)
    await eventually(lambda: served[-1].ca + old["ca.crt"] == served[0].ca)
    assert served[-1].certificate != old["tls.crt"]


async def test_the_ca_is_injected_restored_and_replaced(admin, replica, spawn, monkeypatch):
    monkeypatch.setattr(injection, "SECONDS_BETWEEN_PATCHES", 0.05)
    crd = definition(WIDGETS)
    webhook = {"clientConfig": {"service": SERVICE}, "conversionReviewVersions": ["v1"]}
    crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    api = {"group": "seen.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    api |= {"service": SERVICE, "insecureSkipTLSVerify": True}
    await admin.create(CRDS, crd)
    await admin.create(API_SERVICES, {"metadata": {"name": "v1.seen.example.com"}, "spec": api})
    injector = CaInjector(replica, TARGETS)
    spawn(injector.run())
    assert not injector.trusted

    async def all_carry_it():
        configuration, crd, service = [await admin.get(*target) for target in TARGETS]
        holders = [hook["clientConfig"] for hook in configuration["webhooks"]]
        holders += [dig(crd, "spec", "conversion", "webhook", "clientConfig"), service["spec"]]
        assert {holder.get("caBundle") for holder in holders} == {base64.b64encode(injector.ca).decode()}
        assert injector.trusted

    injector.set_ca(made()["ca.crt"])
    await eventually(lambda: injector.trusted)
    await admin.create(VALIDATING_WEBHOOKS, hooks("a"))
    await eventually(all_carry_it)
    await admin.merge_patch(VALIDATING_WEBHOOKS, "hooks", hooks("a", "b"))
    await eventually(all_carry_it)
    injector.set_ca(made()["ca.crt"])
    assert not injector.trusted
    await eventually(all_carry_it)
    assert replica.hooks.requests["patch", "customresourcedefinitions", 200] == 2


async def test_a_target_that_cannot_be_read_is_not_trusted(replica, spawn):
    injector = CaInjector(replica, [(VALIDATING_WEBHOOKS, "not-ours")])
    injector.set_ca(b"any")
    spawn(injector.run())
    await eventually(lambda: replica.hooks.requests["get", VALIDATING_WEBHOOKS.plural, 403] >= 2)
    assert not injector.trusted


async def test_a_folder_is_served_only_when_its_pair_matches(tmp_path, spawn):
    served, first, second = [], made(), made()
    folder = FolderReloader(tmp_path, served.append, poll_seconds=0.01)
    spawn(folder.run())
    await eventually(lambda: "tls.crt" in folder.problem)
    for name in ("tls.crt", "tls.key"):
        (tmp_path / name).write_bytes(first[name])
    await eventually(lambda: served)
    (tmp_path / "tls.crt").write_bytes(second["tls.crt"])
    await eventually(lambda: "not a matching" in folder.problem)
    for name in ("tls.key", "ca.crt"):
        (tmp_path / name).write_bytes(second[name])
    await eventually(lambda: not folder.problem)
    assert [(each.ca, each.key) for each in served] == [(b"", first["tls.key"]), (second["ca.crt"], second["tls.key"])]

"""Under `enableCertManager` the chart and the program agree. The test issues and injects as cert-manager would."""

import base64
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from kueue.api.resources import CLUSTER_QUEUES, LOCAL_QUEUES
from kueue.kube.certs.self_signed import Lifetimes, issue, make_authority
from kueue.kube.client.rest import Client
from kueue.objects import annotations_of, builtin, dig
from kueue.sandbox.installation import Installation
from kueue.sandbox.manager import ManagerProcess
from tests.support import builders
from tests.support.chart import named, of_kind, pod_spec, render
from tests.support.live.manager_errors import complaints
from tests.support.live.release import READ_ONLY_MANAGER
from tests.support.waiting import eventually

pytestmark = pytest.mark.control_plane(audit=True)


def inject(obj, ca):
    holders = [
        *(hook["clientConfig"] for hook in obj.get("webhooks", ())),
        dig(obj, "spec", "conversion", "webhook", "clientConfig"),
        obj["spec"] if obj["kind"] == "APIService" else None,
    ]
    for holder in filter(None, holders):
        holder["caBundle"] = base64.b64encode(ca).decode()


async def bundles(client, name):
    found = [
        await client.get(builtin.MUTATING_WEBHOOKS, f"{name}-mutating-webhook-configuration"),
        await client.get(builtin.VALIDATING_WEBHOOKS, f"{name}-validating-webhook-configuration"),
    ]
    return {hook["clientConfig"]["caBundle"] for each in found for hook in each["webhooks"]}


async def change_the_ca_after_a_platform_adds_a_term(client, ca):
    """The term is one that AKS adds to every webhook, and adds again if it is removed."""
    term = {"key": "control-plane", "operator": "NotIn", "values": ["true"]}
    name = "kueue-unlabelled-mutating-webhook-configuration"
    edited = (await client.get(builtin.MUTATING_WEBHOOKS, name))["webhooks"]
    for hook in edited:
        hook["namespaceSelector"]["matchExpressions"].append(term)
    await client.merge_patch(builtin.MUTATING_WEBHOOKS, name, {"webhooks": edited})

    for resource, kind in [(builtin.MUTATING_WEBHOOKS, "mutating"), (builtin.VALIDATING_WEBHOOKS, "validating")]:
        inject(main := await client.get(resource, f"kueue-{kind}-webhook-configuration"), ca)
        await client.merge_patch(resource, main["metadata"]["name"], {"webhooks": main["webhooks"]})

    async def unlabelled_webhooks_follow():
        assert await bundles(client, "kueue-unlabelled") == {base64.b64encode(ca).decode()}

    await eventually(unlabelled_webhooks_follow, timeout=20)
    stored = (await client.get(builtin.MUTATING_WEBHOOKS, name))["webhooks"]
    assert [hook["namespaceSelector"] for hook in stored] == [hook["namespaceSelector"] for hook in edited]
    assert {hook["reinvocationPolicy"] for hook in stored} == {"IfNeeded"}


async def test_the_manager_makes_no_certificate_and_writes_no_file(control_plane):
    values = {"enableCertManager": True, "mutatingWebhook": {"reinvocationPolicy": "IfNeeded"}}
    objects = await render(values, "--skip-tests", namespace="kube-public")
    request = named(objects, "Certificate", "serving-cert")["spec"]
    assert pod_spec(objects)["volumes"][0]["secret"] == {"secretName": request["secretName"]}
    now = datetime.now(UTC)
    authority = make_authority(now, Lifetimes())
    issued = issue(authority, request["dnsNames"], now, Lifetimes())
    for obj in objects:
        if "cert-manager.io/inject-ca-from" in annotations_of(obj):
            inject(obj, authority.certificate_pem)
    built_in = [obj for obj in objects if obj not in of_kind(objects, "Certificate", "Issuer")]

    async with await Client.connect(control_plane.kubeconfig) as client:
        manager = ManagerProcess(await Installation.apply(control_plane, client, built_in), READ_ONLY_MANAGER)
        mounted = {"tls.crt": issued.certificate_pem, "tls.key": issued.key_pem, "ca.crt": authority.certificate_pem}
        manager.certificate_folder.mkdir()
        for name, content in mounted.items():
            (manager.certificate_folder / name).write_bytes(content)
        try:
            await manager.start()
            converted = replace(CLUSTER_QUEUES, version="v1beta1")
            await client.create(converted, {"metadata": {"name": "team"}, "spec": {}})
            assert (await client.create(builtin.JOBS, builders.job("queued")))["spec"]["suspend"]

            # The webhooks that the manager adds itself must be trusted too.
            await client.create(LOCAL_QUEUES, builders.local_queue("default", "team"))

            async def holds_unlabelled_jobs():
                job = await client.create(builtin.JOBS, builders.job("plain", queue=None), dry_run=True)
                assert job["spec"]["suspend"]

            await eventually(holds_unlabelled_jobs)
            both_authorities = authority.certificate_pem + make_authority(now, Lifetimes()).certificate_pem
            await change_the_ca_after_a_platform_adds_a_term(client, both_authorities)
            await eventually(holds_unlabelled_jobs)
        finally:
            manager.kill()
        assert await client.list(builtin.SECRETS, "kube-public") == []
    assert "read-only root" not in manager.log()
    requests = [event for event in control_plane.audit_events() if "kube-public" in event["user"]["username"]]
    assert requests
    assert not [event["requestURI"] for event in requests if "secrets" in event["requestURI"]]
    assert not complaints(manager.log(), requests)

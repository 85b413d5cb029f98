import json
import platform
import re
import ssl
from pathlib import Path

import aiohttp
import pytest

from kueue.sandbox.control_plane import ControlPlane
from kueue.sandbox.errors import SandboxError
from kueue.sandbox.pki import Authority
from tests.support.waiting import eventually

pytestmark = pytest.mark.control_plane(audit=True)


async def whoami(plane, *flags, **options):
    reply = await plane.kubectl("auth", "whoami", "-o", "json", *flags, **options)
    return json.loads(reply.stdout)["status"]["userInfo"]


async def test_a_user_has_a_name_and_groups_but_no_rights(control_plane):
    kubeconfig = control_plane.user_kubeconfig("ada", ["research"])
    identity = await whoami(control_plane, f"--kubeconfig={kubeconfig}")
    assert (identity["username"], identity["groups"]) == ("ada", ["research", "system:authenticated"])
    assert "Forbidden" in (await control_plane.kubectl("get", "secrets", user="ada", check=False)).stderr


async def test_a_service_account_gets_a_real_token(control_plane):
    await control_plane.kubectl("create", "serviceaccount", "robot")
    kubeconfig = await control_plane.service_account_kubeconfig("default", "robot")
    identity = await whoami(control_plane, f"--kubeconfig={kubeconfig}")
    assert identity["username"] == "system:serviceaccount:default:robot"


async def test_etcd_admits_only_the_sandboxs_own_client_certificate(control_plane):
    async def get(url, tls):
        async with aiohttp.request("GET", f"{url}/version", ssl=tls) as reply:
            return reply.status

    anonymous, user = (ssl.create_default_context(cafile=control_plane.private / "etcd-ca.crt") for _ in range(2))
    user.load_cert_chain(*Authority(control_plane.private, "ca").issue("ada", "ada"))
    flags = Path(f"/proc/{control_plane.processes['etcd'].pid}/cmdline").read_text()
    client_url, peer_url = re.findall(r"--listen-\w+-urls=([^\0]+)", flags)
    for url in (client_url, peer_url):
        for stranger in (anonymous, user):
            with pytest.raises(aiohttp.ClientConnectionError):
                await get(url, stranger)
        assert await get(url, control_plane.etcd_tls()) == 200


async def test_the_audit_log_holds_writes_and_no_reads(control_plane):
    await control_plane.kubectl("create", "configmap", "audited")
    await control_plane.kubectl("get", "configmap", "audited")
    await control_plane.kubectl("delete", "configmap", "audited")

    def verbs():
        return [w["verb"] for w in control_plane.audited_writes() if w["objectRef"].get("name") == "audited"]

    await eventually(lambda: verbs() == ["create", "delete"])


async def test_data_outlives_a_restart_of_the_api_server(control_plane):
    await control_plane.kubectl("create", "configmap", "kept", "--from-literal=answer=42")
    before = control_plane.processes["kube-apiserver"].pid
    await control_plane.restart_api_server()
    assert control_plane.processes["kube-apiserver"].pid != before
    assert (await control_plane.kubectl("get", "configmap", "kept", "-o", "jsonpath={.data.answer}")).stdout == "42"


async def test_etcd_is_told_that_it_may_run_on_arm(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    etcd = tmp_path / "etcd"
    etcd.write_text('#!/bin/sh\necho "architecture=$ETCD_UNSUPPORTED_ARCH"; exit 1\n')
    etcd.chmod(0o700)
    with pytest.raises(SandboxError, match="architecture=arm64"):
        await ControlPlane(tmp_path, etcd=etcd).__aenter__()

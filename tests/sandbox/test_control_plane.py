import json

import pytest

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

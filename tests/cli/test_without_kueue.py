import asyncio
import json

import pytest

from tests.support.builders import job
from tests.support.live.cli import invoke, refusal


@pytest.mark.parametrize(
    "line", ["list cq", "list workload", "top", "create rf a", "stop lq a", "delete workload --all"]
)
async def test_a_cluster_without_kueue_is_one_line(control_plane, line):
    result = await asyncio.to_thread(invoke, *line.split(), KUBECONFIG=str(control_plane.kubeconfig))
    assert "Kueue is not installed" in refusal(result)


async def test_where_no_plans_are_served_a_user_needs_no_right_to_them(control_plane):
    arguments = "--kubeconfig", control_plane.kubeconfig, "--as=bob", "plan", "-f", "-"
    result = await asyncio.to_thread(invoke, *arguments, stdin=json.dumps(job("mine")))
    assert "give the manager's configuration with --config" in refusal(result)


async def test_connection_flags_stand_in_for_a_kubeconfig(control_plane):
    async def version(*flags):
        return await asyncio.to_thread(invoke, "version", "--server", control_plane.url, *flags)

    trust, token = ("--certificate-authority", control_plane.ca_file), ("--token", control_plane.admin_token)
    assert (await version(*trust, *token)).stdout.startswith("Client Version: v")
    assert (await version("--insecure-skip-tls-verify", *token)).exit_code == 0
    assert "CERTIFICATE_VERIFY_FAILED" in refusal(await version(*token))
    assert "mismatch" in refusal(await version(*trust, *token, "--tls-server-name=other"))
    assert "did not accept your credentials" in refusal(await version(*trust, "--token=wrong"))


async def test_impersonation_is_sent(control_plane):
    async def flavors(*flags):
        arguments = "--kubeconfig", control_plane.kubeconfig, "--as=bob", "list", "rf", *flags
        return refusal(await asyncio.to_thread(invoke, *arguments))

    assert 'User "bob" cannot list' in await flavors("--as-uid=7", "--as-user-extra=scope=x")
    assert "Kueue is not installed" in await flavors("--as-group=a", "--as-group=system:masters")

"""These tests check that our command gives an exec credential plugin the same input and terminal as kubectl does."""

import asyncio
import json
import os
import pty
import sys
from subprocess import DEVNULL, PIPE

import pytest

from kueue.kube.auth.credentials import Credentials
from kueue.kube.auth.rest_config import Overrides, RestConfig, find_rest_config
from kueue.kube.client.errors import KubeconfigError
from kueue.sandbox.programs import program

VERSION = "client.authentication.k8s.io/v1"
PLUGIN = """\
echo "$KUBERNETES_EXEC_INFO" > "$RECORD"
echo 'Token:' >&2
read -r typed
echo '{"apiVersion": "%s", "kind": "ExecCredential", "status": {"token": "'"${typed:-$STORED}"'"}}'
"""


@pytest.mark.parametrize(
    ("settings", "terminal", "succeeds"),
    [
        ({"interactiveMode": "Always", "provideClusterInfo": True}, True, True),
        ({"interactiveMode": "Always"}, False, False),
        ({"interactiveMode": "IfAvailable"}, False, True),
        ({"interactiveMode": "Never"}, True, True),
    ],
)
async def test_a_plugin_prompts_and_is_informed_as_with_kubectl(control_plane, tmp_path, settings, terminal, succeeds):
    record, config = tmp_path / "record", json.loads(control_plane.kubeconfig.read_text())
    prompts = terminal and settings["interactiveMode"] != "Never"
    variables = {"RECORD": str(record), "STORED": "wrong" if prompts else control_plane.admin_token}
    plugin = {"apiVersion": VERSION, "command": "sh", "args": ["-c", PLUGIN % VERSION], **settings}
    config["users"][0]["user"] = {"exec": plugin | {"env": [{"name": k, "value": v} for k, v in variables.items()]}}
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "lab"}}
    config["clusters"][0]["cluster"] |= {"extensions": [extension], "tls-server-name": "localhost"}
    (tmp_path / "config").write_text(json.dumps(config))

    async def run(*command):
        keyboard, device = pty.openpty()
        process = await asyncio.create_subprocess_exec(
            *command,
            f"--kubeconfig={tmp_path / 'config'}",
            stdin=device if terminal else DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
        )
        try:
            # The answer is typed only after the prompt has been seen.
            first_line = await asyncio.wait_for(process.stderr.readline(), 60)
            os.write(keyboard, f"{control_plane.admin_token}\n".encode())
            await process.communicate()
        finally:
            os.close(keyboard)
            os.close(device)
        told = json.loads(record.read_text()) if record.exists() else None
        record.unlink(missing_ok=True)
        return process.returncode == 0, first_line == b"Token:\n", told

    ours = await run(sys.executable, "-m", "kueue", "version")
    assert ours[:2] == (succeeds, succeeds)
    assert ours == await run(await program("kubectl"), "get", "--raw=/api")


async def test_a_stored_token_wins_over_a_plugin_as_with_kubectl(control_plane, tmp_path):
    config = json.loads(control_plane.kubeconfig.read_text())
    config["users"][0]["user"]["exec"] = {"apiVersion": VERSION, "command": "false", "interactiveMode": "Never"}
    (tmp_path / "config").write_text(json.dumps(config))
    assert (await control_plane.kubectl("get", "--raw=/api", f"--kubeconfig={tmp_path / 'config'}")).returncode == 0
    identity = await Credentials(find_rest_config(tmp_path / "config", None, Overrides())).current()
    assert identity.headers == (("Authorization", f"Bearer {control_plane.admin_token}"),)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("exit 3", "exited with status 3"),
        ("echo s3cret", "printed no ExecCredential: Invalid JSON"),
        ("""echo '{"apiVersion": "v0", "status": {"token": "s3cret"}}'""", "answered in v0"),
        (f"""echo '{{"apiVersion": "{VERSION}", "status": {{}}}}'""", "neither a token nor a client certificate"),
    ],
)
async def test_a_plugin_that_fails_gets_its_cause(script, cause):
    user = {"exec": {"apiVersion": VERSION, "command": "sh", "args": ["-c", script]}}
    with pytest.raises(KubeconfigError, match=cause) as caught:
        await Credentials(RestConfig({}, user, "default")).current()
    assert "s3cret" not in str(caught.value)

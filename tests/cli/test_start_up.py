"""Most of a command's time goes to imports, so these tests pin what the everyday commands must do without."""

import base64
import json
import subprocess
import sys

import pytest

from benchmarks import commands as benchmark
from tests.support import builders
from tests.support.live.cli import Shell, refusal

NOT_NEEDED = (
    *("aiohttp.web", "celpy", "cryptography", "prometheus_client", "rattler", "rich"),
    *("kubernetes_asyncio.client.api", "kubernetes_asyncio.client.models.v1_pod", "urllib3.connection"),
    *(f"kueue.{name}" for name in ("accounting", "controllers", "jobs", "manager", "sandbox", "scheduler", "state")),
    *(f"kueue.api.{name}" for name in ("config", "parts", "validation")),
    "kueue.visibility.replies.usage",
)


@pytest.mark.parametrize("command", ["list workload", "explain job/big"])
async def test_a_command_loads_neither_the_manager_nor_the_types_of_the_api(cluster, command):
    await cluster.queue(cpu=1)
    await cluster.workload_of(await cluster.create(builders.job("big", cpu=2)))
    shell = await Shell.of_administrator(cluster)
    result = await shell.process(sys.executable, "-X", "importtime", "-m", "kueue", *command.split())
    assert (result.returncode, "big" in result.stdout) == (0, True), result.stderr[-1000:]
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "kueue.kube.client.rest" in loaded
    assert loaded.intersection(NOT_NEEDED) == set()


@pytest.mark.parametrize(
    ("before", "command", "after"),
    [
        ("", "manager", "import urllib3.response; from kubernetes_asyncio.dynamic import DynamicClient"),
        ("", "plan", "import urllib3.response; from kubernetes_asyncio.dynamic import DynamicClient"),
        ("import urllib3", "list", "import urllib3; urllib3.util.Retry"),
        ("", "list", "import kueue.kube.auth.providers, kubernetes_asyncio; kubernetes_asyncio.client.V1Pod()"),
    ],
)
def test_other_code_in_the_process_can_use_the_libraries_whose_import_is_put_off(before, command, after):
    """A `sitecustomize` module comes before the command, and a user's adapter or a later release comes after it."""
    script = f"{before}\nfrom kueue.cli.main import main\ntry: main()\nfinally: {after}"
    result = subprocess.run([sys.executable, "-c", script, command, "--help"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


async def shell_that_names_no_authority(cluster, folder):
    """Return a shell whose kubeconfig lacks the cluster's authority, the file that has it now, and the server's URL."""
    shell, bundle = await Shell.of_administrator(cluster), folder / "bundle.pem"
    config = json.loads(shell.kubeconfig.read_text())
    entry = config["clusters"][0]["cluster"]
    bundle.write_bytes(base64.b64decode(entry.pop("certificate-authority-data")))
    shell.kubeconfig.write_text(json.dumps(config))
    shell.environment.pop("SSL_CERT_FILE", None)
    return shell, bundle, entry["server"]


async def test_a_kubeconfig_with_no_authority_is_checked_against_the_systems(cluster, tmp_path):
    """The command hides the system's CA bundle while it imports aiohttp, and must find it again afterwards."""
    shell, bundle, _ = await shell_that_names_no_authority(cluster, tmp_path)
    assert "certificate" in refusal(await shell.plugin("list", "localqueue"))
    shell.environment["SSL_CERT_FILE"] = str(bundle)
    result = await shell.plugin("list", "localqueue")
    assert result.returncode == 0, result.stderr


ADAPTER_THAT_USES_AIOHTTP = """
from kueue.cli.client.session import run
from kueue.cli.main import main

async def adapter(_session):
    import aiohttp
    async with aiohttp.request("GET", "{server}/version") as reply:
        reply.raise_for_status()

try: main()
finally: run({{}}, adapter)
"""


async def test_aiohttp_has_the_systems_authorities_in_a_command_that_loads_adapters(cluster, tmp_path):
    shell, bundle, server = await shell_that_names_no_authority(cluster, tmp_path)
    shell.environment["SSL_CERT_FILE"] = str(bundle)
    script = ADAPTER_THAT_USES_AIOHTTP.format(server=server)
    result = await shell.process(sys.executable, "-c", script, "plan", "--help")
    assert (result.returncode, result.stderr) == (0, "")


async def test_the_benchmark_times_a_command_and_a_crowd(cluster, monkeypatch):
    title = "kubectl kueue list localqueue"
    monkeypatch.setattr(benchmark, "COMMANDS", {title: benchmark.COMMANDS[title]})
    monkeypatch.setattr(benchmark, "WAITING", 1)
    printed = await benchmark.measure(cluster.manager.installation, cluster.namespace, runs=1, users=1, backlog=2)
    assert f"| {title} | " in printed
    assert printed.splitlines()[-1].startswith("| 1 | 2 | 1 | ")

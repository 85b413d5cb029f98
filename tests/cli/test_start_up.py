"""Most of a command's time goes to imports, so these tests pin what the everyday commands must do without."""

import subprocess
import sys

import pytest

from benchmarks import commands as benchmark
from tests.support import builders
from tests.support.live.cli import Shell

NOT_NEEDED = (
    *("aiohttp.web", "celpy", "cryptography", "prometheus_client", "rattler", "rich"),
    *("kubernetes_asyncio.client.api", "kubernetes_asyncio.client.models.v1_pod", "urllib3.connection"),
    *(f"kueue.{name}" for name in ("accounting", "controllers", "jobs", "manager", "sandbox", "scheduler", "state")),
    *(f"kueue.api.{name}" for name in ("config", "parts", "validation")),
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


@pytest.mark.parametrize("first", ["import kueue.kube.auth.providers", "pass"])
def test_the_libraries_whose_import_is_put_off_still_work_in_full(first):
    """The manager starts as a command does, and a user's adapter may use them."""
    script = f"""
from kueue.cli.lazy_imports import defer_unused_modules
defer_unused_modules()
{first}
import kubernetes_asyncio, urllib3
from kubernetes_asyncio import client, watch
assert kubernetes_asyncio.dynamic.DynamicClient and watch.Watch and client.CoreV1Api and urllib3.PoolManager
print(kubernetes_asyncio.client.models.V1Pod is client.V1Pod, client.V1Pod(kind="Pod").to_dict()["kind"])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True Pod\n"


async def test_the_benchmark_times_a_command_and_a_crowd(cluster, monkeypatch):
    title = "kubectl kueue list localqueue"
    monkeypatch.setattr(benchmark, "COMMANDS", {title: benchmark.COMMANDS[title]})
    monkeypatch.setattr(benchmark, "WAITING", 1)
    printed = await benchmark.measure(cluster.manager.installation, cluster.namespace, runs=1, users=1, backlog=2)
    assert f"| {title} | " in printed
    assert printed.splitlines()[-1].startswith("| 1 | 2 | 1 | ")

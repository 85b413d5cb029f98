"""This module starts further sandbox clusters, and registers them as MultiKueue workers of the first."""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import kueue.install
from kueue.api.resources import MULTIKUEUE_CLUSTERS, MULTIKUEUE_CONFIGS
from kueue.objects.builtin import SECRETS
from kueue.sandbox.assembly import installed
from kueue.sandbox.control_plane import ControlPlane
from kueue.sandbox.demo import EXAMPLES
from kueue.sandbox.installation import Installation
from kueue.sandbox.manager import ManagerProcess
from kueue.sandbox.process import Process

MOST_WORKERS = 5  # Each is a whole control plane.


class SandboxWorker(NamedTuple):
    name: str
    plane: ControlPlane
    manager: ManagerProcess

    @property
    def processes(self) -> list[Process]:
        return [*self.plane.processes.values(), self.manager]


async def start_cluster(
    stack: contextlib.AsyncExitStack, folder: Path, run_seconds: float, *, audit: bool = False
) -> tuple[ControlPlane, ManagerProcess]:
    """Start a cluster that runs until `stack` is closed. Its manager may not be serving yet on return."""
    plane = await stack.enter_async_context(ControlPlane(folder, audit=audit))
    manager = ManagerProcess(await stack.enter_async_context(installed(plane, kueue.install.manifests(), run_seconds)))
    stack.callback(manager.kill)
    await manager.start(wait=False)
    return plane, manager


async def start_workers(
    stack: contextlib.AsyncExitStack, folder: Path, count: int, run_seconds: float, *, audit: bool = False
) -> list[SandboxWorker]:
    names = [f"worker-{number}" for number in range(1, count + 1)]
    workers = [
        SandboxWorker(name, *await start_cluster(stack, folder / name, run_seconds, audit=audit)) for name in names
    ]
    for worker in workers:
        await worker.manager.wait_until_serving()
    return workers


async def open_account(worker: Installation) -> str:
    """Make the account that a manager cluster uses on this worker, and return its kubeconfig."""
    await worker.access.kubectl("apply", "--validate=false", "-f", EXAMPLES / "multikueue" / "worker.yaml")
    return (await worker.access.service_account_kubeconfig(worker.namespace, "multikueue")).read_text()


async def register(home: Installation, name: str, kubeconfig: str) -> None:
    secret = {"metadata": {"namespace": home.namespace, "name": name}, "stringData": {"kubeconfig": kubeconfig}}
    await home.client.create(SECRETS, secret)
    source = {"kubeConfig": {"locationType": "Secret", "location": name}}
    await home.client.create(MULTIKUEUE_CLUSTERS, {"metadata": {"name": name}, "spec": {"clusterSource": source}})


async def join(home: Installation, workers: Sequence[SandboxWorker]) -> None:
    for worker in workers:
        await register(home, worker.name, await open_account(worker.manager.installation))


async def apply_example_queues(home: Installation, workers: Sequence[SandboxWorker]) -> None:
    await asyncio.gather(*(worker.plane.kubectl("apply", "-f", EXAMPLES / "queues.yaml") for worker in workers))
    if not workers:
        await home.access.kubectl("apply", "-f", EXAMPLES / "queues.yaml")
        return
    await home.access.kubectl("apply", "-f", EXAMPLES / "multikueue" / "manager.yaml")
    listed = {"spec": {"clusters": [worker.name for worker in workers]}}
    await home.client.merge_patch(MULTIKUEUE_CONFIGS, "workers", listed)

"""`python -m tests.support.live.persistent_cluster FOLDER` keeps a cluster up for `pytest --cluster=FOLDER`."""

import asyncio
import contextlib
import sys
from pathlib import Path

import kueue.install
from kueue.kube.client.rest import Client
from kueue.sandbox.access import Access
from kueue.sandbox.assembly import installed
from kueue.sandbox.control_plane import ControlPlane
from kueue.sandbox.installation import Installation
from tests.support.devices import HAS_DEVICE_API


@contextlib.asynccontextmanager
async def new_cluster(folder):
    # Counters and extended resources of devices are alpha before 1.36.
    gates = ["--feature-gates=DRAPartitionableDevices=true,DRAExtendedResource=true"] if HAS_DEVICE_API else []
    plane = ControlPlane(folder, audit=True, api_server_flags=gates)
    async with plane, installed(plane, kueue.install.manifests()) as installation:
        yield installation


@contextlib.asynccontextmanager
async def kept_cluster(folder):
    access = Access(folder)
    async with await Client.connect(access.kubeconfig, user_agent="sandbox") as client:
        yield await Installation.apply(access, client, kueue.install.manifests())


async def keep(folder):
    async with new_cluster(folder):
        print(f"Ready: pytest --cluster={folder}", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(keep(Path(sys.argv[1])))

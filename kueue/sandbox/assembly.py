"""This module turns a bare control plane into a cluster that has our manifests and runs Jobs on simulated nodes."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Iterable

from kueue.kube.client.rest import Client
from kueue.objects import Json
from kueue.objects.builtin import NODES
from kueue.sandbox.control_plane import DEFAULT_CONTROLLERS, ControlPlane
from kueue.sandbox.installation import Installation
from kueue.sandbox.nodes import Kubelet, node

CONTROLLERS = (*DEFAULT_CONTROLLERS, "job", "cronjob", "ttl-after-finished", "deployment", "replicaset", "statefulset")
INSTANCE_TYPES = ("on-demand", "spot")


@contextlib.asynccontextmanager
async def installed(
    plane: ControlPlane, manifests: Iterable[Json], run_seconds: float = math.inf
) -> AsyncIterator[Installation]:
    """Install the manifests and start everything except the manager, which the caller starts."""
    async with await Client.connect(plane.kubeconfig, user_agent="sandbox") as client:
        installation = await Installation.apply(plane, client, manifests)
        await plane.start_controller_manager(CONTROLLERS)
        await plane.start_scheduler()
        for instance_type in INSTANCE_TYPES:
            await client.create(NODES, node(f"{instance_type}-node", {"instance-type": instance_type}))
        # A TaskGroup would fail here, because pytest enters and leaves this block in different tasks.
        kubelet = asyncio.create_task(Kubelet(client, run_seconds).run(), name="kubelet")
        try:
            yield installation
        finally:
            kubelet.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await kubelet

"""The parts put together: a control plane that runs Jobs on simulated nodes, with Kueue installed."""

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
    """Everything but the manager, which the caller starts."""
    async with await Client.connect(plane.kubeconfig, user_agent="sandbox") as client:
        installation = await Installation.apply(plane, client, manifests)
        await plane.start_controller_manager(CONTROLLERS)
        await plane.start_scheduler()
        for instance_type in INSTANCE_TYPES:
            await client.create(NODES, node(f"{instance_type}-node", {"instance-type": instance_type}))
        # Not a TaskGroup: pytest leaves this block in another task than the one that entered it.
        kubelet = asyncio.create_task(Kubelet(client, run_seconds).run(), name="kubelet")
        try:
            yield installation
        finally:
            kubelet.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await kubelet

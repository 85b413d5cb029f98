"""This module learns the API server's release, which decides whether a Pod keeps its Pod-level resources."""

import asyncio
import logging

from kueue.kube.client.errors import KubeError
from kueue.kube.client.rest import Client
from kueue.state.cluster import ClusterState
from kueue.state.translate.workloads import FIRST_WITH_POD_LEVEL_RESOURCES

RETRY_SECONDS = 5.0
RECHECK_SECONDS = 60.0

log = logging.getLogger(__name__)


async def read_version(client: Client) -> tuple[int, int]:
    """Return the major and minor release. Some providers add a plus sign to the minor one."""
    version = await client.request("GET", "/version")
    return int(version["major"]), int(version["minor"].rstrip("+"))


async def follow_version(client: Client, state: ClusterState) -> None:
    """Keep asking for as long as the server is too old, since the cluster may be upgraded under the manager."""
    while True:
        try:
            version = await read_version(client)
        except KubeError as error:
            log.debug("Cannot read the API server's version yet", extra={"error": str(error)})
            await asyncio.sleep(RETRY_SECONDS)
            continue
        state.observe_server_version(version)
        if version >= FIRST_WITH_POD_LEVEL_RESOURCES:
            return
        await asyncio.sleep(RECHECK_SECONDS)

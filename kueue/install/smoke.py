"""This module is what `helm test` runs in a Pod. It makes the API server call the manager, and stores nothing."""

import asyncio
import sys
from dataclasses import replace

from kueue.api.names import RESOURCE_IN_USE
from kueue.api.resources import CLUSTER_QUEUES, STORED_VERSION, VISIBILITY_GROUP
from kueue.kube.client.errors import KubeError
from kueue.kube.client.rest import Client
from kueue.objects import Json

# The only name that the test's role may write.
QUEUE = "kueue-helm-test"


async def dry_run(client: Client) -> Json:
    # The request uses v1beta1, so that it passes through conversion as well as both admission webhooks.
    old_version = replace(CLUSTER_QUEUES, version="v1beta1")
    queue = {"metadata": {"name": QUEUE}, "spec": {"namespaceSelector": {}}}
    return await client.apply(old_version, queue, QUEUE, dry_run=True)


async def check(client: Client, visibility: bool) -> None:
    reply = await dry_run(client)
    if RESOURCE_IN_USE not in reply["metadata"].get("finalizers", ()):
        sys.exit("A new ClusterQueue got no finalizer: the mutating webhook is not in force.")
    print("The admission and conversion webhooks answer.")
    if visibility:
        await client.request("GET", f"/apis/{VISIBILITY_GROUP}/{STORED_VERSION}")
        print("The visibility API answers.")


async def main() -> None:
    try:
        async with await Client.connect(user_agent=QUEUE) as client:
            await check(client, "--visibility" in sys.argv)
    except KubeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    asyncio.run(main())

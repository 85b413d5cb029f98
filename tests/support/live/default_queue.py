"""This module makes a `default` LocalQueue that no webhook has reviewed, as one from a backup may be."""

import json

from kueue.api import names
from tests.support import builders


async def create_unreviewed_default_queue(cluster):
    """The webhooks skip the manager's own requests."""
    queue = builders.local_queue(names.DEFAULT_LOCAL_QUEUE, "absent", namespace=cluster.namespace)
    as_manager = "--as", cluster.installation.username, "--as-group", "system:masters"
    await cluster.kubectl("create", "--validate=false", "-f", "-", *as_manager, stdin=json.dumps(queue))

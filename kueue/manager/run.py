"""This module starts the manager.

The two slow parts of a start are importing the controllers and listing the Workloads. To overlap them, this module
imports little, starts the list, and imports the rest in a thread while the event loop fetches pages.
"""

import asyncio
import contextlib
import importlib

from kueue import __version__
from kueue.api.config import Configuration
from kueue.api.resources import WORKLOADS
from kueue.install.naming import Install
from kueue.kube.auth.rest_config import RestConfig
from kueue.kube.client.listing import Listing
from kueue.kube.client.rest import Client

PAGES_READ_AHEAD = 32


async def run_manager(config: Configuration, install: Install, rest_config: RestConfig) -> None:
    """Run the manager until it gets SIGTERM or SIGINT."""
    limits = config.client_connection
    connecting = Client.to(rest_config, f"kueue/{__version__}", qps=max(limits.qps, 0), burst=limits.burst)
    async with await connecting as client, client.sibling() as side_client:
        client.wants_field_warnings = False
        async with contextlib.aclosing(Listing(client.raw_pages(WORKLOADS), PAGES_READ_AHEAD)) as workloads:
            # The thread does the work of importing, so the import statement after it returns at once.
            await asyncio.to_thread(importlib.import_module, "kueue.manager.replica")
            from kueue.manager.replica import Replica

            await Replica(config, install, client, side_client).run(workloads)

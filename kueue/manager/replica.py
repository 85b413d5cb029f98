"""This module runs one replica of the manager, from its first connection to its exit."""

import asyncio
import contextlib
import logging
import os
import signal
import time
from functools import partial

from kueue import __version__
from kueue.api import validation
from kueue.api.config import Configuration
from kueue.api.resources import WORKLOADS
from kueue.controllers.jobs.parents import group_workloads
from kueue.controllers.runtime.context import Context
from kueue.controllers.runtime.server_version import follow_version
from kueue.controllers.wiring import register_controllers
from kueue.install.naming import Install
from kueue.jobs.multikueue.kinds import MultiKueueAdapters
from kueue.jobs.registry import AdapterError, adapters_for
from kueue.kube.client.discovery import Discovery
from kueue.kube.client.listing import Listing
from kueue.kube.client.rest import Client
from kueue.kube.runtime.lease import LeaderElection
from kueue.kube.runtime.tasks import first_of
from kueue.kube.serving.server import Server
from kueue.manager.certificate import ServingCertificate
from kueue.manager.decision_log.logger import DecisionLog
from kueue.manager.errors import StartError
from kueue.manager.gc_pauses import keep_pauses_short
from kueue.manager.observability import Observability
from kueue.manager.probes import probe_servers
from kueue.manager.tls import tls_options
from kueue.webhooks.app import application
from kueue.webhooks.default_queue import DefaultQueueHook
from kueue.webhooks.lookup import Lookup

# A Pod leaves its Services a moment after it is told to stop, and requests come until then.
LINGER_SECONDS = 2.0

log = logging.getLogger(__name__)


class Replica:
    """`side_client` has its own connections and no rate limit, so a burst of writes delays no user's request."""

    def __init__(self, config: Configuration, install: Install, client: Client, side_client: Client) -> None:
        self._config = config
        self._stop = asyncio.Event()
        self._context = context = Context(config, client)
        try:
            adapters = adapters_for(config.integrations, context.informers.cached)
        except AdapterError as error:
            raise StartError(str(error)) from error
        scheduling = register_controllers(context, install, adapters)
        tls = tls_options(config)
        self._observability = Observability(context, scheduling, adapters, side_client, tls)
        context.on_every_replica(lambda: follow_version(side_client, context.state))
        informers = context.informers
        lookup = Lookup(
            context.state,
            informers.cached,
            Discovery(side_client).find,
            MultiKueueAdapters(config, adapters).of,
            partial(group_workloads, context),
            informers.synced.is_set,
        )
        options = validation.Options.from_gates(config.gates.enabled)
        default_queues = DefaultQueueHook(side_client, install, context.scope, lookup)
        webhooks = application(lookup, context.scope, adapters, options, config.integrations.frameworks, default_queues)
        webhooks.middlewares.append(self._observability.webhook_middleware)
        secured = [Server(webhooks, config.webhook.host, config.webhook.port, tls), *self._observability.servers]
        self._certificate = ServingCertificate(config, install, side_client, secured)
        self._servers = [*secured, *probe_servers(config.health, self._why_not_ready)]
        self._election = _election(config, client)
        DecisionLog(context, scheduling, self._election)

    async def run(self, workloads: Listing) -> None:
        self._context.informers[WORKLOADS].first_listing = workloads
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)
        keep_pauses_short()
        async with contextlib.AsyncExitStack() as open_servers:
            for server in self._servers:
                try:
                    await open_servers.enter_async_context(server)
                except OSError as error:
                    raise StartError(
                        f"cannot listen on port {server.port}: {error.strerror}. "
                        "Choose another port or address in the configuration."
                    ) from error
            log.info("Started", extra={"version": __version__})
            await first_of(self._work(), self._until_stopped())

    def _why_not_ready(self) -> str | None:
        return "stopping" if self._stop.is_set() else self._certificate.problem()

    async def _work(self) -> None:
        """Run every part. If one fails the process exits, rather than go stale while its probes still pass."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._certificate.run(), name="certificate")
            tasks.create_task(self._observability.run(), name="observability")
            tasks.create_task(self._context.follow(), name="follow")
            tasks.create_task(self._lead(), name="lead")
            if self._election is not None:
                tasks.create_task(self._election.run(), name="election")

    async def _lead(self) -> None:
        informers, started = self._context.informers, time.monotonic()
        if not await informers.wait_until_synced(self._config.controller.cache_sync_timeout):
            behind = [informer.resource.qualified_name for informer in informers if not informer.synced.is_set()]
            raise StartError(
                f"could not list {', '.join(behind)}: nothing new came within controller.cacheSyncTimeout. "
                "Check that their CRDs exist, that the manager may list them, and that the API server answers."
            )
        log.info("Caches are synced", extra={"seconds": round(time.monotonic() - started, 3)})
        if self._election is None:
            await self._context.lead(since=0)
        else:
            await self._election.leading.wait()
            self._context.state.runs.last_led_at = self._election.last_led_at
            await self._context.lead(since=self._election.acquired_at)

    async def _until_stopped(self) -> None:
        await self._stop.wait()
        log.info("Stopping")
        linger = asyncio.sleep(LINGER_SECONDS if "KUBERNETES_SERVICE_HOST" in os.environ else 0)
        await asyncio.gather(self._step_down(), linger)

    async def _step_down(self) -> None:
        if self._context.leading:
            await asyncio.gather(*(last() for last in self._context.before_stepping_down))
        if self._election is not None:
            await self._election.release()


def _election(config: Configuration, client: Client) -> LeaderElection | None:
    section = config.leader_election
    if not section.leader_elect:
        return None
    return LeaderElection(
        client,
        section.resource_namespace,
        section.resource_name,
        duration=section.lease_duration,
        renew_deadline=section.renew_deadline,
        retry_period=section.retry_period,
    )

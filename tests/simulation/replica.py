"""This module runs one manager's real informers, cluster state, scheduler, controllers and writer.

It has no Lease, webhooks or Events.
"""

import asyncio
import contextlib
import math
import time
from functools import cache
from unittest import mock

from kueue.api.config import load
from kueue.controllers import wiring
from kueue.controllers.runtime.context import Context
from kueue.install.naming import Install
from kueue.jobs.kinds.batch import BatchJob
from kueue.kube.client.rest import Client
from kueue.kube.informer.informer import Informer
from kueue.kube.runtime.tasks import first_of
from kueue.metrics import gauges
from tests.simulation.network import PLAYED

_CONFIGURATION = """
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations: {frameworks: [batch/job]}
featureGates: {MultiKueue: false}
"""
_IDLE = ("TopologyController", "ElasticPodsController", "ProvisioningController", "DeviceWatch", "UnlabelledController")
_FAIR = "fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}"


class Replica:
    def __init__(self, link, *, fair):
        self.link = link
        self.context = Context(_configuration(fair), Client(link, "kueue-system", None))
        self.context.recorder.record = lambda *_, **__: None
        wiring.register_controllers(self.context, Install(), [BatchJob()])

    async def run(self, standby_seconds):
        """Run until the manager crashes."""
        await first_of(self.context.follow(), self._lead(standby_seconds), self.link.cut.wait())

    def scrape(self):
        lines = []
        for metric, values, value in gauges.samples(self.context.state, lambda _: True, resources=True, standby=False):
            labels = ",".join(f'{name}="{text}"' for name, text in zip(metric.labels, values, strict=False))
            lines.append(f"{metric.name}{{{labels}}} {value}")
        return "\n".join(lines)

    async def _lead(self, standby_seconds):
        await asyncio.sleep(standby_seconds)
        await self.context.lead(since=time.monotonic())


@contextlib.contextmanager
def trimmed():
    """Save time by not watching the kinds that are not simulated, leaving out their controllers, and retrying later."""
    watch = Informer.run

    async def run(self):
        if self.resource.plural in PLAYED:
            await watch(self)
        self._mark_current(math.inf)

    with (
        mock.patch.object(Informer, "run", run),
        mock.patch.multiple(wiring, **dict.fromkeys(_IDLE, lambda *_: None)),
        mock.patch("kueue.kube.runtime.workqueue.FIRST_RETRY_SECONDS", 0.04),
    ):
        yield


@cache
def _configuration(fair):
    return load((_CONFIGURATION + _FAIR * fair).encode())

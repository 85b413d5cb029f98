"""This module holds one connection to a worker cluster.

A connection has informers for the Workloads and jobs that this manager created there, and a work queue of its own.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from functools import partial

from kueue.api import names
from kueue.api.resources import WORKLOADS
from kueue.controllers.runtime.context import Reconcile
from kueue.controllers.runtime.informers import Informers, without_last_applied
from kueue.controllers.runtime.writer import Writer
from kueue.jobs.abridged import abridge_copy
from kueue.jobs.multikueue.adapter import MultiKueueAdapter
from kueue.kube.client.discovery import Discovery
from kueue.kube.client.errors import Forbidden, KubeError, NotFound
from kueue.kube.client.rest import Client
from kueue.kube.informer.informer import Informer
from kueue.kube.runtime.events import EventRecorder
from kueue.kube.runtime.tasks import first_of
from kueue.kube.runtime.workqueue import WorkQueue
from kueue.objects import Json, Resource, controller_of, make_key

REQUEST_SECONDS = 15.0
NEW_KIND_SECONDS = 30.0
CONCURRENT_RECONCILES = 8

_BY_WORKLOAD = "workload"


class Connection:
    def __init__(
        self,
        name: str,
        client: Client,
        side_client: Client,
        origin: str,
        kinds: Iterable[MultiKueueAdapter],
        recorder: EventRecorder,
        reconcile: Reconcile,
    ) -> None:
        self.client = client
        self._side_client = side_client  # It has no rate limit, so a backlog of writes cannot delay a probe.
        self.queue = WorkQueue(f"multikueue/{name}", reconcile, CONCURRENT_RECONCILES)
        self.on_change: Callable[[str], None] = self.queue.add  # This is called with a Workload's key.
        self.ready = asyncio.Event()
        self.jobs: dict[MultiKueueAdapter, Informer] = {}
        self.absent: dict[MultiKueueAdapter, KubeError] = {}  # The worker lacks these, or does not let us list them.
        self._kinds = kinds
        self._selector = f"{names.ORIGIN}={origin}"
        self._informers = Informers(client)
        self._discovery = Discovery(client)
        self.writer = Writer(client, self._informers, recorder)
        self.copies = self._informers.add(
            WORKLOADS, label_selector=self._selector, slim=lambda obj: abridge_copy(without_last_applied(obj))
        )
        self.copies.subscribe(lambda key, *_: self.on_change(key))

    async def run(self) -> None:
        await first_of(self.copies.run(), self._watch_kinds(), self._work())

    async def probe(self, resource: Resource = WORKLOADS) -> None:
        query = {"labelSelector": self._selector, "fieldSelector": "metadata.name=probe", "limit": "1"}
        await self._side_client.request("GET", resource.path(), params=query)

    def workloads(self) -> list[str]:
        """Return the keys of the Workloads that have a copy or a job on this worker."""
        return [*self.copies.keys(), *(key for jobs in self.jobs.values() for key in jobs.index_values(_BY_WORKLOAD))]

    def jobs_of(self, workload: str) -> list[Json]:
        found = (jobs.get(key) for jobs in self.jobs.values() for key in jobs.by_index(_BY_WORKLOAD, workload))
        return list(filter(None, found))

    async def read_again(self, kind: MultiKueueAdapter, namespace: str, workload: str, job: str | None) -> None:
        """Bring the informers up to date with whatever the worker now holds of this Workload."""
        within = f"metadata.namespace={namespace}"
        async with asyncio.timeout(REQUEST_SECONDS):
            await self.copies.catch_up(f"{within},metadata.name={workload}")
            if kind in self.jobs:
                await self.jobs[kind].catch_up(f"{within},metadata.name={job}" if job else within)

    async def _work(self) -> None:
        await self.ready.wait()
        await self.queue.run()

    async def _watch_kinds(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                with contextlib.suppress(KubeError):
                    for kind in (each for each in self._kinds if each not in self.jobs):
                        if (informer := await self._informer_for(kind)) is not None:
                            tasks.create_task(informer.run())
                            await informer.synced.wait()
                            self.jobs[kind] = informer
                            self.absent.pop(kind, None)
                    await self.copies.synced.wait()
                    self.ready.set()
                await asyncio.sleep(NEW_KIND_SECONDS if self.ready.is_set() else 1)

    async def _informer_for(self, kind: MultiKueueAdapter) -> Informer | None:
        try:
            resource = await self._discovery.resolve(kind.resource)
            if resource is not None:
                await self.probe(resource)
        except Forbidden as error:
            self.absent[kind] = error
            return None
        except NotFound:
            resource = None
        if resource is None:
            self.absent[kind] = NotFound(404, "NotFound", f"it has no kind {kind.resource.kind}")
            return None
        informer = self._informers.add(resource, label_selector=self._selector, optional=True)
        keys = partial(_workload_keys, kind)
        informer.add_index(_BY_WORKLOAD, keys)
        informer.subscribe(partial(self._job_changed, keys))
        return informer

    def _job_changed(self, keys: Callable[[Json], list[str]], _key: str, old: Json | None, new: Json | None) -> None:
        for key in {key for job in (old, new) if job for key in keys(job)}:
            self.on_change(key)


def _workload_keys(kind: MultiKueueAdapter, job: Json) -> list[str]:
    """Return the job's Workload. An owned object has none, though some operators copy their job's labels to it."""
    name = None if controller_of(job) else kind.workload_name(job)
    return [make_key(job["metadata"]["namespace"], name)] if name else []

"""What the controllers share."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any

from kueue.api.config import Configuration
from kueue.api.resources import WORKLOADS
from kueue.cluster.picture import Picture
from kueue.cluster.queue_facts import engine_options
from kueue.cluster.scope import Scope
from kueue.controllers.caches import Caches
from kueue.controllers.hardware import HardwareWatch
from kueue.controllers.writer import Writer
from kueue.kube.cache import Cache
from kueue.kube.client import Client
from kueue.kube.discovery import Discovery
from kueue.kube.events import Recorder
from kueue.kube.lanes import Pacer
from kueue.kube.store import Listener
from kueue.kube.workqueue import WorkQueue
from kueue.lifecycle.settings import Settings
from kueue.objects import Json, Resource

Reconcile = Callable[[str], Awaitable[float | None]]

URGENT_WORKERS = 16
LAZY_WORKERS = 2


class Context:
    """Every replica keeps the picture. A controller registers here, and only runs once this replica leads."""

    def __init__(self, config: Configuration, client: Client) -> None:
        self.config = config
        self.client = client
        self.scope = Scope.from_config(config)
        self.caches = Caches(client)
        self.discovery = Discovery(client)
        self.pacer = Pacer()
        self.recorder = Recorder(client, self.pacer, "kueue-admission")
        self.writer = Writer(client, self.caches, self.recorder)
        self.picture = Picture(Settings.from_config(config), engine_options(config), self.caches.add(WORKLOADS).get)
        self.picture_changed = asyncio.Event()
        self.leading = False
        self.unreadable: dict[tuple[Resource, str], str] = {}  # What is wrong with each such stored object.
        self.on_restated: list[Callable[[str], None]] = []  # Told each Workload whose fact was worked out again.
        # Told each Workload whose admission got no verdict, or was given up. No watch reports that.
        self.on_admission_failed: list[Callable[[str], None]] = []
        self.before_stepping_down: list[Callable[[], Awaitable[None]]] = [lambda: self.recorder.flush(seconds=0.5)]
        self.queues: list[WorkQueue] = []
        self._first_keys: list[tuple[WorkQueue, Callable[[], Iterable[str]]]] = []
        self._loops: list[Callable[[], Coroutine[Any, Any, None]]] = [self.recorder.run]
        self._feeds: list[Callable[[], Coroutine[Any, Any, None]]] = []
        self._stale = WorkQueue("restate", self._restate)
        self.picture.on_stale = lambda keys: add_all(self._stale, keys)
        for resource, observe in self.picture.observers().items():
            cache = self.caches.add(resource)
            cache.subscribe(observe)
            cache.subscribe(lambda *_: self.picture_changed.set())
        self.hardware = HardwareWatch(self.caches, self.picture, self.picture_changed)

    async def find(self, resource: Resource, key: str) -> Json | None:
        """From a cache if it is there, and else from the API server."""
        return self.caches.cached(resource, key) or await self.discovery.find(resource, key)

    def urgent_queue(self, name: str, reconcile: Reconcile, resource: Resource) -> WorkQueue:
        return self._register(WorkQueue(name, reconcile, self._workers(resource, URGENT_WORKERS), urgent=self.pacer))

    def lazy_queue(self, name: str, reconcile: Reconcile, resource: Resource) -> WorkQueue:
        return self._register(WorkQueue(name, reconcile, self._workers(resource, LAZY_WORKERS), self.pacer))

    def background_queue(self, name: str, reconcile: Reconcile) -> WorkQueue:
        """For rare work that neither waits for the lazy lane nor holds it up."""
        return self._register(WorkQueue(name, reconcile))

    def watch(self, source: Resource | Cache, listener: Listener) -> None:
        """The listener hears of changes while this replica leads, after the picture has taken them in."""

        def when_leading(key: str, old: Json | None, new: Json | None) -> None:
            if self.leading:
                listener(key, old, new)

        (source if isinstance(source, Cache) else self.caches[source]).subscribe(when_leading)

    def reconcile_each(self, resource: Resource, queue: WorkQueue) -> None:
        """Every object of a kind: when this replica starts to lead, and whenever one changes."""

        def changed(key: str, _old: Json | None, new: Json | None) -> None:
            if new is None:
                queue.cancel_timer(key)  # It may be days off.
            queue.add(key)

        self.start_with(queue, self.caches[resource].keys)
        self.watch(resource, changed)

    def start_with(self, queue: WorkQueue, keys: Callable[[], Iterable[str]]) -> None:
        self._first_keys.append((queue, keys))

    def while_leading(self, loop: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._loops.append(loop)

    def on_every_replica(self, loop: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._feeds.append(loop)

    def restate_after(self, workload: str, seconds: float) -> None:
        self._stale.add_after(workload, seconds)

    async def follow(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.caches.run(), name="caches")
            tasks.create_task(self._stale.run(), name="restate")
            tasks.create_task(self.hardware.run(), name="hardware")
            for feed in self._feeds:
                tasks.create_task(feed())

    async def lead(self, since: float) -> None:
        """`since` is when the lease was won, on the monotonic clock. Until then another replica may have admitted."""
        await self.caches.synced.wait()
        engine = self.picture.engine
        await self.caches.catch_up(
            since, (each.key for name in self.picture.cluster_queues for each in engine.reserved_in(name))
        )
        self.leading = True
        async with asyncio.TaskGroup() as tasks:
            for loop in self._loops:
                tasks.create_task(loop())
            for queue, keys in self._first_keys:
                queue.sweep(keys())
                await asyncio.sleep(0)

    def _register(self, queue: WorkQueue) -> WorkQueue:
        self.queues.append(queue)
        self.while_leading(queue.run)
        return queue

    def _workers(self, resource: Resource, default: int) -> int:
        kind = f"{resource.kind}.{resource.group}".removesuffix(".")
        return self.config.controller.group_kind_concurrency.get(kind, default)

    async def _restate(self, key: str) -> None:
        self.picture.restate(key)
        self.picture_changed.set()
        for listener in self.on_restated if self.leading else ():
            listener(key)


def add_all(queue: WorkQueue, keys: Iterable[str]) -> None:
    for key in keys:
        queue.add(key)

"""Watches Nodes and Pods, on every replica, from the moment that a flavor names a topology."""

import asyncio

from kueue.api.resources import RESOURCE_FLAVORS
from kueue.cluster.hardware import Hardware, slim_node, slim_pod
from kueue.cluster.picture import Picture
from kueue.controllers.caches import Caches
from kueue.lifecycle.topology.assignments import placing_workload
from kueue.objects import Json
from kueue.objects.builtin import NODES, PODS

RELEASE_SECONDS = 1.0

_UNENDED = "status.phase!=Succeeded,status.phase!=Failed"
_BY_WORKLOAD = "placing-workload"


class HardwareWatch:
    def __init__(self, caches: Caches, picture: Picture, picture_changed: asyncio.Event) -> None:
        self.figures = Hardware(picture.engine)
        self.nodes = caches.selections.add(NODES, "", slim_node)
        self.pods = caches.selections.add(PODS, "", slim_pod, _UNENDED)
        self.started = False
        self._selections = caches.selections
        self._picture = picture
        self._picture_changed = picture_changed
        self._lightened = asyncio.Event()
        self.pods.add_index(_BY_WORKLOAD, lambda pod: filter(None, [placing_workload(pod)]))
        for cache, observe in ((self.nodes, self.figures.observe_node), (self.pods, self.figures.observe_pod)):
            cache.subscribe(observe)
            cache.subscribe(self._changed)
        caches[RESOURCE_FLAVORS].subscribe(self._flavor_changed)

    def pods_of(self, workload: str) -> list[Json]:
        """Those that its topology assignment accounts for, and that have not ended."""
        return [pod for key in self.pods.by_index(_BY_WORKLOAD, workload) if (pod := self.pods.get(key))]

    def workloads(self) -> list[str]:
        """Those that have such Pods."""
        return self.pods.index_values(_BY_WORKLOAD)

    async def run(self) -> None:
        await self.nodes.synced.wait()
        await self.pods.synced.wait()
        self._picture.know_hardware()
        while True:
            self._lightened.clear()
            self.figures.release()
            self._picture_changed.set()
            await asyncio.sleep(RELEASE_SECONDS)
            await self._lightened.wait()

    def _flavor_changed(self, name: str, _old: Json | None, _new: Json | None) -> None:
        if self._picture.topology_of(name):
            self.started = True
            self._selections.start(self.nodes)
            self._selections.start(self.pods)

    def _changed(self, _key: str, _old: Json | None, _new: Json | None) -> None:
        if self.figures.is_lightened:
            self._lightened.set()
        if self._picture.engine.placer.has_news:
            self._picture_changed.set()

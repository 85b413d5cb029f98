"""This module keeps a finalizer on each ClusterQueue, ResourceFlavor, Topology and AdmissionCheck that is in use."""

import time
from collections.abc import Callable, Collection

from kueue.api import names
from kueue.api.resources import ADMISSION_CHECKS, CLUSTER_QUEUES, RESOURCE_FLAVORS, TOPOLOGIES
from kueue.controllers.runtime.context import Context, add_all
from kueue.lifecycle.actions import Event, set_finalizer
from kueue.lifecycle.queues import ClusterQueue
from kueue.objects import Json, Resource, dig
from kueue.objects.meta import is_deleting
from kueue.scheduler import ChangedQueues
from kueue.state.queues import intent_changed

_NAMED_HOLDERS = 5


class InUseFinalizer:
    """This manages the finalizer of one kind.

    Given an object's name, `holders` returns the keys of the objects of `holder_kind` that use it.
    """

    def __init__(
        self, context: Context, resource: Resource, holder_kind: str, holders: Callable[[str], Collection[str]]
    ) -> None:
        self.queue = context.urgent_queue(f"{resource.kind.lower()}-finalizer", self._reconcile, resource)
        self._writer = context.writer
        self._informer = context.informers[resource]
        self._holder_kind = holder_kind
        self._holders = holders
        self.held: set[str] = set()  # These objects are being deleted, but are still in use.
        context.start_with(self.queue, self._informer.keys)
        context.watch(resource, self._changed)

    def _changed(self, name: str, old: Json | None, new: Json | None) -> None:
        if (
            old is None
            or new is None
            or old["metadata"].get("finalizers") != new["metadata"].get("finalizers")
            or is_deleting(new)
        ):
            self.queue.add(name)

    async def _reconcile(self, name: str) -> float | None:
        if (obj := self._informer.get(name)) is None:
            self.held.discard(name)
            return None
        if not is_deleting(obj) or not (holders := self._holders(name)):
            return await self._writer.perform(
                set_finalizer(obj, names.RESOURCE_IN_USE, held=not is_deleting(obj)), time.time()
            )
        if name not in self.held:
            self.held.add(name)
            named = sorted(holders)[:_NAMED_HOLDERS]
            more = f" and {len(holders) - len(named)} more" if len(holders) > len(named) else ""
            message = f"Deletion waits until it is no longer used by {self._holder_kind} {', '.join(named)}{more}"
            self._writer.record_event(Event(obj, "InUse", message, warning=True))
        return None


class FinalizerController:
    def __init__(self, context: Context) -> None:
        state = context.state
        self._queues = InUseFinalizer(
            context,
            CLUSTER_QUEUES,
            "Workload",
            lambda name: [each.key for each in state.engine.workloads.running_in(name)],
        )
        self._flavors = InUseFinalizer(context, RESOURCE_FLAVORS, "ClusterQueue", state.queues_by_flavor.__getitem__)
        self._checks = InUseFinalizer(context, ADMISSION_CHECKS, "ClusterQueue", state.queues_by_check.__getitem__)
        self._topologies = InUseFinalizer(context, TOPOLOGIES, "ResourceFlavor", state.flavors_on)
        context.watch(CLUSTER_QUEUES, self._cluster_queue_changed)
        context.watch(RESOURCE_FLAVORS, self._flavor_changed)

    def note_statistics(self, changed: ChangedQueues) -> None:
        """Check the queues whose usage has changed. No watch reports it when an admission is rolled back."""
        add_all(self._queues.queue, sorted(self._queues.held & changed.cluster_queues))

    def _flavor_changed(self, _name: str, old: Json | None, _new: Json | None) -> None:
        if topology := dig(old, "spec", "topologyName"):
            self._topologies.queue.add(topology)

    def _cluster_queue_changed(self, _name: str, old: Json | None, new: Json | None) -> None:
        if old is not None and intent_changed(old, new):
            add_all(self._flavors.queue, ClusterQueue(old).flavor_names)
            add_all(self._checks.queue, ClusterQueue(old).admission_checks)

"""This module builds a cluster state from objects that the caller supplies, for commands that run without a manager."""

from typing import TYPE_CHECKING

from kueue.api.resources import WORKLOADS
from kueue.lifecycle.settings import Settings
from kueue.objects import Json, Resource, key_of
from kueue.state.cluster import ClusterState
from kueue.state.translate.queues import engine_options

if TYPE_CHECKING:
    from kueue.api.config import Configuration


class StaticClusterState(ClusterState):
    """A cluster state that no informer feeds. Loading is cheapest if kinds are put in the order of `observers()`."""

    def __init__(self, config: "Configuration") -> None:
        self.config = config
        self._objects: dict[tuple[Resource, str], Json] = {}
        super().__init__(Settings.from_config(config), engine_options(config), lambda key: self.find(WORKLOADS, key))
        self._observers = self.observers()

    def find(self, resource: Resource, key: str) -> Json | None:
        return self._objects.get((resource, key))

    def put(self, resource: Resource, obj: Json) -> None:
        """Add or replace an object, given as the API server stores it.

        An object of a kind that the cluster state does not observe is only kept for `find`.
        """
        key = key_of(obj)
        old, self._objects[resource, key] = self.find(resource, key), obj
        if resource in self._observers:
            self._observers[resource](key, old, obj)

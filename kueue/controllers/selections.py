"""Caches of a part of a kind, such as the Pods with one label. Several may overlap, and each runs only once needed."""

import asyncio
from collections.abc import Callable, Iterator

from kueue.kube.cache import Cache
from kueue.kube.client import Client
from kueue.objects import Json, Resource, key_of


class Selections:
    def __init__(self, client: Client) -> None:
        self.optional: list[Cache] = []  # Of kinds that the server may lack.
        self.optional_started = asyncio.Event()
        self._client = client
        self._caches: dict[tuple[Resource, str], Cache] = {}
        self._needed: dict[Cache, asyncio.Event] = {}

    def __iter__(self) -> Iterator[Cache]:
        """Those that have been started."""
        return (cache for cache, needed in self._needed.items() if needed.is_set())

    def add(
        self,
        resource: Resource,
        label_selector: str,
        slim: Callable[[Json], Json],
        fields: str = "",
        optional: bool = False,
    ) -> Cache:
        """The cache stays empty, and not synced, until `start`. Only a selector's first `slim` and `fields` count."""
        if (resource, label_selector) not in self._caches:
            cache = Cache(
                self._client,
                resource,
                label_selector=label_selector,
                field_selector=fields,
                slim=slim,
                optional=optional,
            )
            cache.name = f"{resource.qualified_name}[{label_selector}]"
            self._caches[resource, label_selector] = cache
            self._needed[cache] = asyncio.Event()
            if optional:
                self.optional.append(cache)
        return self._caches[resource, label_selector]

    def start(self, cache: Cache) -> None:
        """At any time, and as often as is handy. One that starts before the manager does is waited for."""
        self._needed[cache].set()
        if cache in self.optional:
            self.optional_started.set()

    def holding(self, obj: Json) -> Cache | None:
        """The one to write through: best, the one that it was read from."""
        key, version = key_of(obj), obj["metadata"].get("resourceVersion")
        kind = obj["apiVersion"], obj["kind"]
        alike = (cache for cache in self if (cache.resource.api_version, cache.resource.kind) == kind)
        return max(alike, key=lambda cache: (cache.version_of(key) == version, cache.get(key) == obj), default=None)

    async def run(self) -> None:
        await asyncio.gather(*map(self._run_when_needed, self._needed))

    async def _run_when_needed(self, cache: Cache) -> None:
        await self._needed[cache].wait()
        await cache.run()

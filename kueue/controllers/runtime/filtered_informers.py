"""Caches of a part of a kind, such as the Pods with one label. Several may overlap, and each runs only once needed."""

import asyncio
from collections.abc import Callable, Iterator

from kueue.kube.client.rest import Client
from kueue.kube.informer.informer import Informer
from kueue.objects import Json, Resource, key_of


class FilteredInformers:
    def __init__(self, client: Client) -> None:
        self.optional: list[Informer] = []  # Of kinds that the server may lack.
        self.optional_started = asyncio.Event()
        self._client = client
        self._informers: dict[tuple[Resource, str], Informer] = {}
        self._needed: dict[Informer, asyncio.Event] = {}

    def __iter__(self) -> Iterator[Informer]:
        """Those that have been started."""
        return (informer for informer, needed in self._needed.items() if needed.is_set())

    def add(
        self,
        resource: Resource,
        label_selector: str,
        slim: Callable[[Json], Json],
        fields: str = "",
        optional: bool = False,
    ) -> Informer:
        """The cache stays empty, and not synced, until `start`. Only a selector's first `slim` and `fields` count."""
        if (resource, label_selector) not in self._informers:
            informer = Informer(
                self._client,
                resource,
                label_selector=label_selector,
                field_selector=fields,
                slim=slim,
                optional=optional,
            )
            informer.name = f"{resource.qualified_name}[{label_selector}]"
            self._informers[resource, label_selector] = informer
            self._needed[informer] = asyncio.Event()
            if optional:
                self.optional.append(informer)
        return self._informers[resource, label_selector]

    def start(self, informer: Informer) -> None:
        """At any time, and as often as is handy. One that starts before the manager does is waited for."""
        self._needed[informer].set()
        if informer in self.optional:
            self.optional_started.set()

    def holding(self, obj: Json) -> Informer | None:
        """The one to write through: best, the one that it was read from."""
        key, version = key_of(obj), obj["metadata"].get("resourceVersion")
        kind = obj["apiVersion"], obj["kind"]
        alike = (informer for informer in self if (informer.resource.api_version, informer.resource.kind) == kind)
        return max(
            alike, key=lambda informer: (informer.version_of(key) == version, informer.get(key) == obj), default=None
        )

    async def run(self) -> None:
        await asyncio.gather(*map(self._run_when_needed, self._needed))

    async def _run_when_needed(self, informer: Informer) -> None:
        await self._needed[informer].wait()
        await informer.run()

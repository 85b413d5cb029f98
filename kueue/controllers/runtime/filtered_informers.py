"""This module holds the informers that start only when needed, most of which watch just a part of a kind.

Several may overlap. For example, the Pods with one label and the Pods with another each have an informer.
"""

import asyncio
from collections.abc import Callable, Iterator

from kueue.kube.client.rest import Client
from kueue.kube.informer.informer import Informer
from kueue.objects import Json, Resource, key_of


class FilteredInformers:
    def __init__(self, client: Client) -> None:
        self.optional: list[Informer] = []  # These watch kinds that the server may not have.
        self.optional_started = asyncio.Event()
        self._client = client
        self._informers: dict[tuple[Resource, str], Informer] = {}
        self._needed: dict[Informer, asyncio.Event] = {}

    def __iter__(self) -> Iterator[Informer]:
        """Iterate over the informers that have been started."""
        return (informer for informer, needed in self._needed.items() if needed.is_set())

    def add(
        self,
        resource: Resource,
        label_selector: str,
        slim: Callable[[Json], Json],
        fields: str = "",
        optional: bool = False,
    ) -> Informer:
        """Return the informer for this selector, which stays empty and unsynced until `start` is called.

        Callers that give the same selector share an informer, and only the first caller's other arguments count.
        """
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
        """Start an informer unless it is running. If the manager has not started yet, it will wait for this one too."""
        self._needed[informer].set()
        if informer in self.optional:
            self.optional_started.set()

    def holding(self, obj: Json) -> Informer | None:
        """Return the informer through which to write an object, preferring the one from which it was read."""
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

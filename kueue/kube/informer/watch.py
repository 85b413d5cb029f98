"""This module lists one collection and then watches it, resuming the watch after each fault."""

import asyncio
import contextlib
import logging
import random
import time
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass

import orjson

from kueue.kube.client.errors import Gone, KubeError, NotFound, Undecided, from_reply
from kueue.kube.client.listing import Listing
from kueue.kube.client.rate import TimeSlice, backoff
from kueue.kube.client.replies import check_event
from kueue.kube.client.rest import Client, accept_header, selector_query, with_kind
from kueue.kube.client.transport import ApiRequest
from kueue.kube.client.wire import decode
from kueue.objects import Json, Resource

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class WatchTiming:
    """All of these are in seconds."""

    # Behind a proxy that has gone silent, TCP keep-alive still succeeds, and only the watch's deadline shows the loss.
    # So watches are short. Each ends with a bookmark, and the next reuses its connection.
    watch: int = 40
    watch_grace: float = 10.0
    echo: float = 15.0  # If the watch has not reported one of our writes by then, the informer lists again.
    audit: float = 1800.0  # This is the time between comparisons of the informer with a fresh list.


@dataclass(slots=True)
class WatchHealth:
    connected: bool = False
    last_contact: float = 0.0  # This is on the monotonic clock.
    last_error: str = ""
    lists: int = 0
    watches: int = 0
    events: int = 0
    failures: int = 0


@dataclass(frozen=True, slots=True)
class ListWatch:
    client: Client
    resource: Resource
    namespace: str
    label_selector: str
    field_selector: str
    metadata_only: bool
    timing: WatchTiming
    health: WatchHealth
    page_size: int | None = None

    def listing(self, field_selector: str = "") -> Listing:
        fields = ",".join(filter(None, (self.field_selector, field_selector)))
        options = self.namespace, self.label_selector, fields
        return Listing(
            self.client.raw_pages(self.resource, *options, metadata_only=self.metadata_only, page_size=self.page_size)
        )

    async def list_into(self, take: Callable[[Json], None], listing: Listing) -> str:
        """Pass each item to `take`, and return the list's resourceVersion."""
        version, time_slice = "", TimeSlice()
        async with contextlib.aclosing(listing):
            async for body in listing:
                page = self.client.parse_page(self.resource, body)
                version = page["metadata"]["resourceVersion"]
                for item in page["items"]:
                    if time_slice.spent():
                        await time_slice.rest()
                    take(item)
        self.health.lists += 1
        self.health.last_contact = time.monotonic()
        return version

    async def follow(self, version: str, take: Callable[[str, Json], None]) -> None:
        """Pass each change after `version` to `take`. Resume after faults, and return when a new list is needed."""
        fruitless = 0
        while True:
            started, resumed_from = time.monotonic(), version
            try:
                async with contextlib.aclosing(self._events(version)) as events:
                    async for change, obj in events:
                        version = obj["metadata"]["resourceVersion"]
                        if change != "BOOKMARK":
                            self.health.events += 1
                            take(change, with_kind(self.resource, obj))
            except KubeError as error:
                if isinstance(error, Gone | NotFound) or "Too large resource version" in str(error):
                    return
                self.report(error)
            fruitless = fruitless + 1 if version == resumed_from and time.monotonic() - started < 1 else 0
            if fruitless:
                await pause(fruitless)

    def report(self, error: KubeError) -> None:
        self.health.failures += 1
        self.health.last_error = str(error)
        log.warning("Cannot list or watch", extra={"resource": self.resource.qualified_name, "error": str(error)})

    async def _events(self, version: str) -> AsyncGenerator[tuple[str, Json], None]:
        seconds = random.randint(self.timing.watch, self.timing.watch * 3 // 2)
        query = selector_query(self.label_selector, self.field_selector)
        query |= {"watch": "true", "allowWatchBookmarks": "true"}
        query |= {"resourceVersion": version, "timeoutSeconds": str(seconds)}
        path, deadline = self.resource.path(self.namespace), seconds + self.timing.watch_grace
        request = ApiRequest(
            "GET", path, query, deadline, "watch", self.resource.plural, accept=accept_header(self.metadata_only)
        )
        try:
            async with self.client.transport.open(request) as response:
                self.health.watches += 1
                self.health.connected, self.health.last_contact = True, time.monotonic()
                partial = b""
                # We avoid readline(), which refuses long lines, so one large object would stall the watch for good.
                async for chunk in response.content.iter_any():
                    self.health.last_contact, time_slice = time.monotonic(), TimeSlice()
                    *lines, partial = (partial + chunk).split(b"\n")
                    check_event(partial, self.client.transport.most_reply_bytes)
                    for line in filter(None, lines):
                        yield _parse_event(line)
                        if time_slice.spent():
                            await time_slice.rest()
        finally:
            self.health.connected = False


async def pause(failures: int) -> None:
    await asyncio.sleep(backoff(failures, 0.1, 4.0) * random.uniform(0.75, 1.25))


def _parse_event(line: bytes) -> tuple[str, Json]:
    try:
        event = decode(line)
        change, obj = event["type"], event["object"]
    except (orjson.JSONDecodeError, KeyError, TypeError) as error:
        raise Undecided(f"the watch sent a line that is not an event: {line[:100]!r}") from error
    if change == "ERROR":
        raise from_reply(obj.get("code", 500), orjson.dumps(obj))
    return change, obj

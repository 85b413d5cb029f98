"""This module keeps a local copy of one collection current, by list and watch.

Unlike client-go's informer, it shows our own writes at once: `write` stores the server's reply, and own_writes.py keeps
a lagging watch from replacing that with something older. So a controller never acts twice on one state.

A watch can also fail silently. The informer lists again when the watch does not echo one of our writes in time, and
when a periodic audit finds that the copy differs from the server.
"""

import asyncio
import logging
import math
import random
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace

from kueue.kube.client.errors import Conflict, Forbidden, KubeError, NotFound
from kueue.kube.client.listing import Listing
from kueue.kube.client.rate import backoff, in_slices
from kueue.kube.client.rest import Client
from kueue.kube.informer.own_writes import OwnWrites, is_gone
from kueue.kube.informer.records import pack, unpack
from kueue.kube.informer.store import Store
from kueue.kube.informer.watch import ListWatch, WatchHealth, WatchTiming, pause
from kueue.kube.runtime.tasks import first_of, wait_for_event
from kueue.objects import Json, Resource, key_of

# A new CRD is served a moment after it is announced, and up to 5 s later with several API servers.
TRIES_FOR_NEW_KIND = 7
# Nothing announces a built-in kind that comes with an upgrade of the cluster.
ABSENT_SECONDS = 600.0

log = logging.getLogger(__name__)


class Informer(Store):
    """`slim` may drop any part of an object except its metadata's name, namespace, uid and resourceVersion.

    With a selector, an object that stops matching leaves the informer as if it were deleted. Give a `page_size` if the
    objects are known to be large, since the first request of a list otherwise asks for many.
    """

    def __init__(
        self,
        client: Client,
        resource: Resource,
        *,
        namespace: str = "",
        label_selector: str = "",
        field_selector: str = "",
        slim: Callable[[Json], Json] | None = None,
        optional: bool = False,
        metadata_only: bool = False,
        timing: WatchTiming | None = None,
        page_size: int | None = None,
    ) -> None:
        super().__init__()
        self.resource = resource
        self.name = resource.qualified_name  # This is the informer's label in metrics.
        self.synced = asyncio.Event()
        self.available = False  # This is True while the server is known to have this kind.
        # These are called after each complete list, and after one that found no such kind.
        self.on_listed: list[Callable[[], None]] = []
        # This is a list that was started before the informer could be created.
        self.first_listing: Listing | None = None
        self.health = WatchHealth()
        self._list_watch = ListWatch(
            client,
            resource,
            namespace,
            label_selector,
            field_selector,
            metadata_only,
            timing or WatchTiming(),
            self.health,
            page_size,
        )
        self._slim = slim
        self._optional = optional
        self._own = OwnWrites()
        self._in_flight: dict[str, asyncio.Event] = {}
        self._changed_during_audit: set[str] | None = None
        self._current_as_of = -math.inf  # This is when the last complete list began.
        self._listed = asyncio.Event()
        self._list_wanted = asyncio.Event()
        self._tries_left = 0

    async def run(self) -> None:
        failures = 0
        while True:
            self._list_wanted.clear()
            listing, self.first_listing = self.first_listing or self._list_watch.listing(), None
            began = listing.began
            try:
                version = await self._relist(listing)
            except KubeError as error:
                if self._optional and await self._is_absent(error):
                    await self._wait_for_kind(began)
                    continue
                self._list_watch.report(error)
            else:
                self.available, self._tries_left = True, TRIES_FOR_NEW_KIND
                self._mark_current(began)
                await first_of(
                    self._list_watch.follow(version, self._take_event),
                    self._list_wanted.wait(),
                    self._until_echo_is_overdue(),
                    self._until_audit_fails(),
                )
                if self._list_wanted.is_set() or time.monotonic() - began > 10:
                    failures = 0
                    continue
            failures += 1
            await pause(failures)

    def retry_now(self) -> None:
        """List again now, because an optional kind's CRD may have appeared."""
        if not self.available:
            self._tries_left = TRIES_FOR_NEW_KIND
            self._list_wanted.set()

    async def catch_up(
        self, field_selector: str = "", *, since: float | None = None, expected: Iterable[str] = ()
    ) -> None:
        """Return once the informer holds every change made before `since`, a monotonic time that defaults to now.

        This costs nothing if a list has begun since then. With a field selector, the promise covers only the objects
        that match it now and the keys that are `expected` to. Only those objects are read, unless one differs.
        """
        since = time.monotonic() if since is None else since
        await self.synced.wait()
        if self._current_as_of < since and field_selector and await self._agrees_on(field_selector, expected):
            return
        while self._current_as_of < since:
            self._list_wanted.set()
            await self._listed.wait()

    async def write(self, key: str, base: str | None, send: Callable[[], Awaitable[Json]]) -> Json:
        """Send a write that is fenced by the version `base`, which is None for a create, and store the reply.

        If the informer no longer holds `base`, this raises Conflict and sends nothing.
        """
        while earlier := self._in_flight.get(key):
            await earlier.wait()
        if self.version_of(key) != base:
            raise Conflict(409, "Conflict", f"{self.resource.kind} {key} has changed since it was read")
        self._in_flight[key] = asyncio.Event()
        self._own.write_begins(key)
        try:
            reply = await send()
            if self._own.reply_is_news(key, base, reply, time.monotonic()):
                if is_gone(reply, base):
                    self._remove(key)
                else:
                    self._put(key, self._slimmed(reply))
            return reply
        finally:
            self._own.write_ends(key)
            self._in_flight.pop(key).set()

    def _take_event(self, change: str, obj: Json) -> None:
        key = key_of(obj)
        if self._changed_during_audit is not None:
            self._changed_during_audit.add(key)
        if change == "DELETED":
            self._take_deletion(key, obj["metadata"].get("uid"))
        else:
            self._take_version(key, obj)

    def _take_version(self, key: str, obj: Json) -> None:
        if self._is_news(key, obj):
            self._put(key, self._slimmed(obj))

    def _take_deletion(self, key: str, uid: str | None) -> None:
        if self._own.deletion_is_news(key, uid):
            self._remove(key)

    def _is_news(self, key: str, obj: Json) -> bool:
        metadata = obj["metadata"]
        if self._holds(key, obj) and key not in self._own:
            return False
        return self._own.version_is_news(key, metadata.get("uid", ""), metadata["resourceVersion"])

    def _holds(self, key: str, obj: Json) -> bool:
        return bool(self.version_of(key) == obj["metadata"]["resourceVersion"])

    def _slimmed(self, obj: Json) -> Json:
        obj["metadata"].pop("managedFields", None)
        try:
            return self._slim(obj) if self._slim else obj
        except Exception:
            log.exception("Cannot slim an object", extra={"resource": self.resource.qualified_name, "key": key_of(obj)})
            return obj

    async def _relist(self, listing: Listing) -> str:
        """Apply a list, and return its version. After the first sync, nothing changes until the list is complete."""
        self._own.list_begins()
        # Only the differences are noted, because a table of all the listed keys would add to the peak of memory.
        unlisted = dict.fromkeys(self.keys())
        changed: dict[str, bytes] = {}

        def take(item: Json) -> None:
            key = key_of(item)
            unlisted.pop(key, None)
            if not self.synced.is_set():
                self._take_version(key, item)
            elif key in self._own or not self._holds(key, item):
                changed[key] = pack(self._slimmed(item))

        version = await self._list_watch.list_into(take, listing)
        await self._remove_unlisted(unlisted)
        async for key, record in in_slices(changed.items()):
            if self._is_news(key, obj := unpack(record)):
                self._put(key, obj)
        return version

    async def _remove_unlisted(self, keys: Iterable[str]) -> None:
        async for key in in_slices(keys):
            self._take_deletion(key, None)

    def _mark_current(self, as_of: float) -> None:
        self._current_as_of = as_of
        self.synced.set()
        self._listed.set()
        self._listed = asyncio.Event()
        for listener in self.on_listed:
            listener()

    async def _is_absent(self, error: KubeError) -> bool:
        """An install that lacks a kind often lacks the right to list it too, and the server checks that first.

        Anyone may ask whether the server has the kind's API version.
        """
        if isinstance(error, Forbidden):
            try:
                await self._list_watch.client.request("GET", replace(self.resource, plural="").path())
            except KubeError as answer:
                return isinstance(answer, NotFound)
        return isinstance(error, NotFound)

    async def _wait_for_kind(self, absent_as_of: float) -> None:
        self.available = False
        await self._remove_unlisted(list(self.keys()))
        self._mark_current(absent_as_of)
        delay = backoff(TRIES_FOR_NEW_KIND - self._tries_left + 1, 0.1, 10) if self._tries_left else ABSENT_SECONDS
        self._tries_left = max(self._tries_left - 1, 0)
        await wait_for_event(self._list_wanted, delay)

    async def _until_echo_is_overdue(self) -> None:
        """Return when the watch has failed to report one of our writes in time.

        Then either the watch is dead, or the object was created and deleted just before the last list.
        """
        limit = self._list_watch.timing.echo
        await asyncio.sleep(limit)
        while (written := self._own.oldest_unechoed()) is None or time.monotonic() - written < limit:
            await asyncio.sleep(limit / 3)

    async def _until_audit_fails(self) -> None:
        """Compare the informer with a fresh list now and then, and return when they differ.

        After etcd is restored from a backup, a watch from a later version just stays silent, and only this finds out.
        """
        while True:
            await asyncio.sleep(self._list_watch.timing.audit * random.uniform(1, 1.5))
            changed: set[str] = set()
            self._changed_during_audit = changed
            try:
                differing = await self._differences()
                await asyncio.sleep(1)  # The watch may be a moment behind.
                if differing - changed:
                    return
            except KubeError as error:
                self._list_watch.report(error)
            finally:
                self._changed_during_audit = None

    async def _agrees_on(self, field_selector: str, expected: Iterable[str]) -> bool:
        try:
            return not await self._differences(field_selector, expected)
        except KubeError as error:
            self._list_watch.report(error)
            return False

    async def _differences(self, field_selector: str = "", expected: Iterable[str] = ()) -> set[str]:
        differing = set(expected if field_selector else self.keys())

        def compare(item: Json) -> None:
            key = key_of(item)
            (differing.discard if self._holds(key, item) else differing.add)(key)

        await self._list_watch.list_into(compare, self._list_watch.listing(field_selector))
        return differing

"""This module reads and writes the ConfigMaps that hold the record of runs: its pages, daily totals and checkpoint.

Every replica follows them with one watch, and only the leader writes. A ConfigMap that cannot be read is never
overwritten, since a later version may have made it.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import TypeVar

from kueue.accounting import pages, totals
from kueue.accounting.checkpoint import Checkpoint
from kueue.accounting.pages import Page, PageError
from kueue.accounting.record import Record
from kueue.accounting.run import Run
from kueue.accounting.totals import TotalsPage
from kueue.install.naming import Install
from kueue.kube.client.rate import in_slices
from kueue.kube.client.rest import Client
from kueue.kube.informer.informer import Informer
from kueue.objects import Json, make_key, split_key
from kueue.objects.builtin import CONFIG_MAPS

_LISTED_AT_ONCE = 2  # A ConfigMap can take a megabyte, and parsing a whole record at once would set the peak of memory.

log = logging.getLogger(__name__)
_Stored = TypeVar("_Stored")


class NoRoomError(Exception):
    """Every ConfigMap that could take a write is one that this version cannot read."""


class RunStorage:
    def __init__(self, client: Client, install: Install, record: Record) -> None:
        self.informer = Informer(
            client, CONFIG_MAPS, namespace=install.namespace, label_selector=pages.LABEL, page_size=_LISTED_AT_ONCE
        )
        self.checkpoint: Checkpoint | None = None
        self._client = client
        self._record = record
        prefix = make_key(install.namespace, f"{install.prefix}-runs")
        self._page_keys = [f"{prefix}-{number}" for number in range(pages.MOST_PAGES)]
        self._totals_keys = [f"{prefix}-totals-{number}" for number in range(totals.MOST_PAGES)]
        self._checkpoint_key = f"{prefix}-open"
        self._storing = asyncio.Lock()
        self.informer.subscribe(self._config_map_changed)

    async def forget_stored(self) -> None:
        """Stop holding in memory the ended runs that a stored page already contains."""
        async for run in in_slices(self._record.recently_stored()):
            self._record.journal.unstored.pop(run.identity, None)
        backlog = self._record.journal.backlog
        while backlog:
            oldest = backlog[0]
            if await asyncio.to_thread(any, self._record.backlog([oldest])):
                break
            if oldest in backlog:
                backlog.remove(oldest)

    async def store(self) -> None:
        """Store the runs that have ended."""
        journal = self._record.journal
        async with self._storing:
            while journal.backlog:
                oldest = journal.backlog[0]
                await self._store_runs(await asyncio.to_thread(list, self._record.backlog([oldest])))
                if oldest in journal.backlog:
                    journal.backlog.remove(oldest)
            await self.forget_stored()
            await self._store_runs(journal.unstored.values())

    async def _store_runs(self, ended: Iterable[Run]) -> None:
        runs = sorted(ended, key=attrgetter("end"))
        while runs:
            newest = next(reversed(self._record.in_order()), None)
            page, taken = await asyncio.to_thread(pages.extended, newest, runs)
            # If the pages were deleted, the totals still account for their numbers, which must not be reused.
            if newest is None:
                page = replace(page, number=self._record.last_totalled_page + 1)
            await self._write_page(page)
            for run in runs[:taken]:
                self._record.journal.unstored.pop(run.identity, None)
            del runs[:taken]

    async def store_with_checkpoint(self, now: float) -> None:
        """Store the runs that have ended, and then the checkpoint of open runs if it has changed.

        With this order, a run leaves the checkpoint only after a page contains it.
        """
        open_runs = self._record.journal.open_runs()
        await self.store()
        checkpoint = await asyncio.to_thread(Checkpoint.of, open_runs, now)
        if self.checkpoint is not None:
            is_due = checkpoint.body != self.checkpoint.body
        else:
            is_due = bool(open_runs) and self._checkpoint_key not in self.informer
        if is_due:
            await self._write(self._checkpoint_key, checkpoint.content())

    async def _write_page(self, page: Page) -> None:
        stored = self._record.pages
        key = self._key_for(page.number, {each.number: key for key, each in stored.items()}, self._page_keys)
        replaced = stored.get(key)
        if replaced is not None and self._record.last_totalled_page < replaced.number < page.number:
            await self._add_to_totals(replaced)
        await self._write(key, page.content())

    async def _add_to_totals(self, page: Page) -> None:
        newest = next(reversed(self._record.totals_in_order()), None)
        grown = await asyncio.to_thread(totals.with_page, newest, page)
        keys = {each.first_page: key for key, each in self._record.totals.items()}
        await self._write(self._key_for(grown.first_page, keys, self._totals_keys), grown.content())

    def _key_for(self, number: int, keys_by_number: Mapping[int, str], keys: Sequence[str]) -> str:
        """Return the ConfigMap that already has this number, or else an unused one, or else the oldest."""
        unused = next((key for key in keys if key not in self.informer), None)
        if key := keys_by_number.get(number) or unused or keys_by_number.get(min(keys_by_number, default=0)):
            return key
        raise NoRoomError(f"this version can read none of the ConfigMaps from {keys[0]} to {keys[-1]}")

    async def _write(self, key: str, content: Json) -> None:
        namespace, name = split_key(key)
        version = self.informer.version_of(key)
        metadata = {"namespace": namespace, "name": name, "labels": {pages.LABEL: "true"}}
        metadata |= {"resourceVersion": version} if version else {}
        send = partial(self._client.apply, CONFIG_MAPS, {"metadata": metadata, **content}, "kueue-runs")
        await self.informer.write(key, version, send)

    def _config_map_changed(self, key: str, _old: Json | None, new: Json | None) -> None:
        if key in self._page_keys:
            _keep(self._record.pages, key, _read(key, new, Page.read))
        elif key in self._totals_keys:
            _keep(self._record.totals, key, _read(key, new, TotalsPage.read))
        elif key == self._checkpoint_key:
            self.checkpoint = _read(key, new, Checkpoint.read)


def _read(key: str, config_map: Json | None, read: Callable[[Json], _Stored]) -> _Stored | None:
    try:
        return None if config_map is None else read(config_map)
    except PageError as error:
        log.warning("A page of runs is left out", extra={"key": key, "error": str(error)})
        return None


def _keep(stored: dict[str, _Stored], key: str, value: _Stored | None) -> None:
    if value is None:
        stored.pop(key, None)
    else:
        stored[key] = value

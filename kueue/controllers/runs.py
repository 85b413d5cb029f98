"""Keeping the record of runs. Every replica follows it, and the leader stores what has ended, in batches."""

import asyncio
import logging
import time
from collections.abc import Collection
from functools import partial
from operator import attrgetter

from kueue.api.resources import CLUSTER_QUEUES, WORKLOADS
from kueue.cluster.budgets import period_starts
from kueue.cluster.runs import pages
from kueue.cluster.runs.pages import Page, PageError
from kueue.cluster.runs.record import CLOCK_SLACK, Record
from kueue.cluster.runs.run import Run
from kueue.cluster.runs.spending import carried_on
from kueue.controllers.budgets import BudgetKeeper
from kueue.controllers.context import Context
from kueue.install.naming import Install
from kueue.kube.cache import Cache
from kueue.kube.client import Client
from kueue.kube.errors import KubeError
from kueue.kube.rate import in_slices
from kueue.kube.tasks import wait_for_event
from kueue.lifecycle.workload import FINISHED
from kueue.objects import Json, make_key, split_key
from kueue.objects.builtin import CONFIG_MAPS

STORE_SECONDS = 60.0
_HURRIED_STORE_SECONDS = 2.0  # The least time between two stores that budgets ask for.
_LAST_STORE_SECONDS = 3.0

log = logging.getLogger(__name__)


class Shelf:
    """The pages in the API server. Once every name is taken, a new page replaces the oldest."""

    def __init__(self, client: Client, install: Install, record: Record, budgeted: Collection[str] = ()) -> None:
        self.cache = Cache(client, CONFIG_MAPS, namespace=install.namespace, label_selector=pages.LABEL)
        self._client = client
        self._record = record
        self._budgeted = budgeted
        self._keys = [make_key(install.namespace, f"{install.prefix}-runs-{n}") for n in range(pages.MOST_PAGES)]
        self._storing = asyncio.Lock()
        self.cache.subscribe(self._page_changed)

    async def forget_stored(self) -> None:
        async for run in in_slices(self._record.recently_stored()):
            self._record.journal.unstored.pop(run.identity, None)

    async def store(self) -> None:
        unstored = self._record.journal.unstored
        async with self._storing:
            await self.forget_stored()
            runs = sorted(unstored.values(), key=attrgetter("end"))
            while runs:
                newest = next(reversed(self._record.in_order()), None)
                page, taken = await asyncio.to_thread(pages.extended, newest, runs)
                if not await self._write(page):
                    return
                for run in runs[:taken]:
                    unstored.pop(run.identity, None)
                del runs[:taken]

    async def _write(self, page: Page) -> bool:
        key = self._place_for(page)
        if key is None:
            log.error("Cannot store runs: every page is one that this version cannot read")
            return False
        namespace, name = split_key(key)
        version = self.cache.version_of(key)
        if (dropped := self._record.pages.get(key)) is not None and dropped.number != page.number:
            # The one write that drops the page also carries what it spent, so that is never lost or counted twice.
            terms = page.carried(), dropped, list(self._budgeted), period_starts(time.time())
            page = page.carrying(await asyncio.to_thread(carried_on, *terms))
        metadata = {"namespace": namespace, "name": name, "labels": {pages.LABEL: "true"}}
        metadata |= {"resourceVersion": version} if version else {}
        send = partial(self._client.apply, CONFIG_MAPS, {"metadata": metadata, **page.content()}, "kueue-runs")
        await self.cache.write(key, version, send)
        return True

    def _place_for(self, page: Page) -> str | None:
        """A ConfigMap that cannot be read is never written over: a later version may have made it."""
        by_number = {each.number: key for key, each in self._record.pages.items()}
        free = next((key for key in self._keys if key not in self.cache), None)
        return by_number.get(page.number) or free or by_number.get(min(by_number, default=0))

    def _page_changed(self, key: str, _old: Json | None, new: Json | None) -> None:
        self._record.pages.pop(key, None)
        if new is not None and key in self._keys:
            try:
                self._record.pages[key] = Page.read(new)
            except PageError as error:
                log.warning("A page of runs is left out", extra={"key": key, "error": str(error)})


class RunKeeper:
    def __init__(self, context: Context, install: Install) -> None:
        self._context = context
        self._record = context.picture.runs
        self._shelf = Shelf(context.client, install, self._record, context.picture.budgets.of)
        self._budget_keeper = BudgetKeeper(context)
        self._loaded = asyncio.Event()
        self._hurried = asyncio.Event()
        journal = self._record.journal
        journal.on_end = self._run_ended
        context.caches[WORKLOADS].subscribe(lambda key, old, new: journal.observe(key, old, new, time.time()))
        context.caches[CLUSTER_QUEUES].subscribe(self._cluster_queue_changed)
        context.on_every_replica(self._follow)
        context.while_leading(self._keep_storing)
        context.before_stepping_down.append(self._store_a_last_time)

    def _cluster_queue_changed(self, name: str, _old: Json | None, new: Json | None) -> None:
        if new is None:
            self._record.journal.forget_cluster_queue(name)

    def _run_ended(self, run: Run) -> None:
        budgets = self._context.picture.budgets
        if budgets.of and budgets.is_worth_storing(run):
            self._hurried.set()

    async def _follow(self) -> None:
        """Only budgets wait for the pages: they are read once the caches have synced."""
        await self._context.caches.synced.wait()
        self._record.journal.settle()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._shelf.cache.run(), name="watch runs")
            await self._shelf.cache.synced.wait()
            await self._recover()
            self._record.loaded = True
            self._loaded.set()
            tasks.create_task(self._budget_keeper.run(), name="count budgets")
            while True:
                await asyncio.sleep(STORE_SECONDS)
                if not self._context.leading:
                    await self._shelf.forget_stored()

    async def _recover(self) -> None:
        """Finished Workloads still tell of the runs that a crash kept from being stored."""
        picture = self._context.picture
        since = max((page.last_end for page in self._record.pages.values()), default=0) - CLOCK_SLACK
        index = picture.finished_by_local_queue
        async for key in in_slices([key for queue in index.values() for key in index[queue]]):
            if (workload := picture.workload(key)) is not None and workload.since(FINISHED) >= since:
                self._record.journal.recover(workload)

    async def _keep_storing(self) -> None:
        elected = time.monotonic()
        await self._loaded.wait()
        await self._shelf.cache.catch_up(since=elected)
        while True:
            self._hurried.clear()
            self._context.picture.budgets.note_storing()
            if self._record.journal.unstored:
                await self._context.pacer.turn()
                await self._store()
                await asyncio.sleep(_HURRIED_STORE_SECONDS)
            await wait_for_event(self._hurried, STORE_SECONDS - _HURRIED_STORE_SECONDS)

    async def _store_a_last_time(self) -> None:
        try:
            async with asyncio.timeout(_LAST_STORE_SECONDS):
                if self._record.journal.unstored:
                    await self._loaded.wait()
                    await self._store()
        except TimeoutError:
            log.warning("Stopped before the last runs were stored")

    async def _store(self) -> None:
        try:
            await self._shelf.store()
        except KubeError as error:
            log.warning("Cannot store runs yet", extra={"error": str(error)})

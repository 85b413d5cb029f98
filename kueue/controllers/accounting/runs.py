"""This module keeps the record of runs.

Every replica notes in its journal when Workloads start and end. The leader stores the ended runs in batches, and a
checkpoint of the open ones once a minute. A new leader recovers what a crash left unstored from that checkpoint and
from the finished Workloads.
"""

import asyncio
import logging
import time

from kueue.accounting.open_run import OpenRun
from kueue.accounting.record import CLOCK_SLACK, stored_since
from kueue.accounting.run import Run, RunId, is_last_run
from kueue.api.resources import CLUSTER_QUEUES, WORKLOADS
from kueue.controllers.accounting import recent_usage
from kueue.controllers.accounting.budgets import BudgetController
from kueue.controllers.accounting.run_storage import NoRoomError, RunStorage
from kueue.controllers.runtime.context import Context
from kueue.install.naming import Install
from kueue.kube.client.errors import KubeError
from kueue.kube.client.rate import in_slices
from kueue.kube.runtime.tasks import wait_for_event
from kueue.lifecycle.workload import FINISHED
from kueue.objects import Json, make_key

STORE_SECONDS = 60.0
_HURRIED_STORE_SECONDS = 2.0  # This is the least time between two stores that budgets ask for.
_LAST_STORE_SECONDS = 3.0

log = logging.getLogger(__name__)


class RunRecorder:
    def __init__(self, context: Context, install: Install) -> None:
        self._context = context
        self._record = context.state.runs
        self._storage = RunStorage(context.client, install, self._record)
        self._budget_controller = BudgetController(context)
        self._loaded = asyncio.Event()
        self._hurried = asyncio.Event()
        # The previous leader's checkpoint must not be replaced before its runs have been recovered.
        self._checkpoint_is_ours = False
        journal = self._record.journal
        journal.on_end = self._run_ended
        context.informers[WORKLOADS].subscribe(lambda key, old, new: journal.observe(key, old, new, time.time()))
        context.informers[CLUSTER_QUEUES].subscribe(self._cluster_queue_changed)
        context.on_every_replica(self._follow)
        context.while_leading(self._keep_storing)
        context.before_stepping_down.append(self._store_a_last_time)

    def _cluster_queue_changed(self, name: str, _old: Json | None, new: Json | None) -> None:
        if new is None:
            self._record.journal.forget_cluster_queue(name)

    def _run_ended(self, run: Run) -> None:
        budgets = self._context.state.budgets
        if budgets.of and budgets.is_worth_storing(run):
            self._hurried.set()

    async def _follow(self) -> None:
        """Load the stored runs after the other informers have synced, because few policies need to wait for them."""
        await self._context.informers.synced.wait()
        self._record.journal.settle()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._storage.informer.run(), name="watch runs")
            await self._storage.informer.synced.wait()
            await self._recover()
            self._record.loaded = True
            self._loaded.set()
            tasks.create_task(self._budget_controller.run(), name="count budgets")
            tasks.create_task(recent_usage.keep_counting(self._context), name="count recent usage")
            while True:
                await asyncio.sleep(STORE_SECONDS)
                if not self._context.leading:
                    await self._storage.forget_stored()

    async def _saved_runs(self) -> dict[RunId, OpenRun]:
        checkpoint = self._storage.checkpoint
        return {each.run.id: each async for each in in_slices(checkpoint.open_runs() if checkpoint else ())}

    async def _recover(self) -> None:
        """Recover the runs that a crash kept from being stored, from the checkpoint and the finished Workloads."""
        state, journal, saved = self._context.state, self._record.journal, await self._saved_runs()
        journal.resume(saved)
        async for key in in_slices(await self._finished_but_not_stored()):
            if (workload := state.workload(key)) is not None:
                journal.recover(workload, saved)
        await self._storage.forget_stored()

    async def _finished_but_not_stored(self) -> list[str]:
        """Return the keys of the Workloads that finished lately, and whose last run is in no page.

        Most are in one. Recovering their runs only to let them go again would set the peak of memory. So would keeping
        the decoded Workloads, which is why each is read twice.
        """
        state, pages = self._context.state, self._record.in_order()
        since = max((page.last_end for page in self._record.pages.values()), default=0) - CLOCK_SLACK
        index, missing = state.finished_by_local_queue, dict[str, None]()
        async for key in in_slices([key for queue in index.values() for key in index[queue]]):
            if (workload := state.workload(key)) is not None and workload.since(FINISHED) >= since:
                missing[key] = None
        async for run in in_slices(stored_since(pages, since) if missing else ()):
            key = make_key(run.namespace, run.workload)
            if key in missing and (workload := state.workload(key)) is not None and is_last_run(run, workload):
                del missing[key]
        return list(missing)

    async def _recover_lost_runs(self) -> None:
        """Record the checkpoint's runs that have since ended and are in neither the journal nor a page.

        Only a new leader may do this. While another replica leads, such a run is just waiting for its next store.
        """
        record, checkpoint = self._record, self._storage.checkpoint
        # A checkpoint that is older than the oldest page is useless, because its runs may have been in dropped pages.
        # That happens after a time on 0.1.0, which writes no checkpoint.
        if checkpoint is None or (record.complete_since or 0) > checkpoint.at:
            return
        lost = await self._saved_runs()
        for run_id in record.journal.known():
            lost.pop(run_id, None)
        async for run in in_slices(stored_since(record.in_order(), checkpoint.at - CLOCK_SLACK) if lost else ()):
            lost.pop(run.id, None)
        last_watched = max(checkpoint.at, record.last_led_at or 0)
        for saved in lost.values():
            workload = self._context.state.workload(make_key(saved.run.namespace, saved.run.workload))
            record.journal.recover_lost(saved, workload, last_watched)
        if lost:
            self._context.state.budgets.mark_all_uncounted()
            self._context.state.recent_usage.mark_all_uncounted()

    async def _keep_storing(self) -> None:
        elected = time.monotonic()
        await self._loaded.wait()
        await self._storage.informer.catch_up(since=elected)
        await self._recover_lost_runs()
        self._checkpoint_is_ours = True
        checkpoint_at = time.monotonic() + STORE_SECONDS
        while True:
            self._hurried.clear()
            self._context.state.budgets.note_storing()
            is_checkpoint_due = time.monotonic() >= checkpoint_at
            if is_checkpoint_due:
                checkpoint_at = time.monotonic() + STORE_SECONDS
            if is_checkpoint_due or self._record.journal.unstored or self._record.journal.backlog:
                await self._context.pacer.turn()
                await self._store(with_checkpoint=is_checkpoint_due)
                await asyncio.sleep(_HURRIED_STORE_SECONDS)
            await wait_for_event(self._hurried, max(0.0, checkpoint_at - time.monotonic()))

    async def _store_a_last_time(self) -> None:
        try:
            async with asyncio.timeout(_LAST_STORE_SECONDS):
                if self._record.journal.unstored or self._checkpoint_is_ours:
                    await self._loaded.wait()
                    await self._store(with_checkpoint=self._checkpoint_is_ours)
        except TimeoutError:
            log.warning("Stopped before the last runs were stored")

    async def _store(self, with_checkpoint: bool) -> None:
        try:
            if with_checkpoint:
                await self._storage.store_with_checkpoint(time.time())
            else:
                await self._storage.store()
        except (KubeError, NoRoomError) as error:
            log.warning("Cannot store runs yet", extra={"error": str(error)})

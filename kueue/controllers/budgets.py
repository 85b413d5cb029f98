"""Counting what the queues with a budget have spent: when one gets its budget, at an election, and once a minute."""

import asyncio
import time

from kueue.controllers.context import Context
from kueue.kube.tasks import wait_for_event

RECOUNT_SECONDS = 60.0


class BudgetKeeper:
    def __init__(self, context: Context) -> None:
        self._budgets = context.picture.budgets
        self._picture_changed = context.picture_changed
        self._due = asyncio.Event()
        self._budgets.on_uncounted = self._due.set

    async def run(self) -> None:
        """Call it once the record of runs is loaded."""
        budgets = self._budgets
        while True:
            self._due.clear()
            if counted := dict(budgets.of):
                now = int(time.time())
                budgets.state(counted, await asyncio.to_thread(budgets.prepare(now)), now)
                self._picture_changed.set()
            await wait_for_event(self._due, RECOUNT_SECONDS if counted else None)

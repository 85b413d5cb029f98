"""This module counts what the queues with a budget have spent.

It counts when a queue gets a budget, when this replica becomes the leader, and once a minute.
"""

import asyncio
import time

from kueue.controllers.runtime.context import Context
from kueue.kube.runtime.tasks import wait_for_event

RECOUNT_SECONDS = 60.0
# A count that is quicker than this is not worth reporting on the queue and on each waiting Workload.
LATE_SECONDS = 5.0


class BudgetController:
    def __init__(self, context: Context) -> None:
        self._budgets = context.state.budgets
        self._state_changed = context.state_changed
        self._due = asyncio.Event()
        self._budgets.on_uncounted = self._due.set
        context.while_leading(self._report_late_counts)

    async def _report_late_counts(self) -> None:
        """This runs apart from `run`, which never starts if the record of runs cannot be listed."""
        while True:
            uncounted = set(self._budgets.uncounted)
            await asyncio.sleep(LATE_SECONDS)
            self._budgets.mark_late(uncounted)

    async def run(self) -> None:
        """Count until cancelled. Call this only once the record of runs is loaded."""
        budgets = self._budgets
        while True:
            self._due.clear()
            if counted := dict(budgets.of):
                now = int(time.time())
                budgets.set_spending(counted, await asyncio.to_thread(budgets.prepare(now)), now)
                self._state_changed.set()
            await wait_for_event(self._due, RECOUNT_SECONDS if counted else None)

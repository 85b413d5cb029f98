"""This module tracks which queues have a budget, and tells the engine what they have spent.

The engine meters spending as time passes. A count from the record of runs gives it a start, and corrects its drift.
"""

from collections.abc import Callable

from kueue.accounting.record import Record
from kueue.accounting.run import Run
from kueue.accounting.spending import Accountant, Spent, spent_by
from kueue.scheduler import BudgetPlugin, Engine, inputs, period_of

MOST_UNSTORED_SHARE = 0.01  # A crash of every replica can lose at most this share of a budget's spending by ended runs.


class Budgets:
    """These are the queues' budgets. A queue is given as a ClusterQueue's name or a LocalQueue's key."""

    def __init__(self, engine: Engine, record: Record) -> None:
        self.of: dict[str, inputs.Budget] = {}
        self.uncounted: set[str] = set()  # The engine holds back the work that the budgets of these queues cover.
        self.late: set[str] = set()  # The uncounted queues that have waited long enough to say so in their status.
        self.on_uncounted: Callable[[], None] = lambda: None
        self.on_count_changed: Callable[[str], None] = lambda _: (
            None
        )  # This is called with a queue that has been counted, or whose count is late.
        self._engine = engine
        self._accountant = Accountant(record)
        self._unstored: dict[tuple[str, str], float] = {}

    def mark_late(self, queues: set[str]) -> None:
        """Have those of the queues that are still uncounted report it."""
        for queue in (queues & self.uncounted) - self.late:
            self.late.add(queue)
            self.on_count_changed(queue)

    def note(self, queue: str, budget: inputs.Budget | None) -> None:
        """Set or remove a queue's budget. The engine meters every resource, so only a new period needs a new count."""
        if budget is None:
            self.of.pop(queue, None)
            self.uncounted.discard(queue)
            self.late.discard(queue)
            return
        is_new = not self._has_period(queue, budget.period)
        self.of[queue] = budget
        if is_new:
            self._mark_uncounted(queue)

    def _mark_uncounted(self, queue: str) -> None:
        self.uncounted.add(queue)
        self._engine.plugin(BudgetPlugin).mark_uncounted(queue)
        self.on_uncounted()

    def _has_period(self, queue: str, period: inputs.Period) -> bool:
        return queue in self.of and self.of[queue].period is period

    def mark_all_uncounted(self) -> None:
        for queue in self.of:
            self._mark_uncounted(queue)

    def prepare(self, now: int) -> Callable[[], Spent]:
        """Return a function that counts the spending for `set_spending`. The manager runs it in a thread."""
        starts = {queue: int(period_of(budget.period, now)[0]) for queue, budget in self.of.items()}
        return self._accountant.prepare(starts, now)

    def set_spending(self, budgets: dict[str, inputs.Budget], spent: Spent, at: int) -> None:
        """Give the engine the result of a count. `budgets` are the budgets as they were when it began."""
        for queue, budget in budgets.items():
            if self._has_period(queue, budget.period):
                self._engine.plugin(BudgetPlugin).set_spending(queue, inputs.Spending(spent[queue], at))
                self.uncounted.discard(queue)
                self.late.discard(queue)
                self.on_count_changed(queue)

    def is_worth_storing(self, ended: Run) -> bool:
        """Whether, with this run, too much of some budget's spending is only in memory."""
        worth = False
        for queue, resources in spent_by([ended], {queue: 0 for queue in ended.queues if queue in self.of}).items():
            for resource, limit in self.of[queue].limits.items():
                total = self._unstored.get((queue, resource), 0.0) + resources.get(resource, 0.0)
                self._unstored[queue, resource] = total
                worth |= 0 < limit * MOST_UNSTORED_SHARE <= total
        return worth

    def note_storing(self) -> None:
        self._unstored.clear()

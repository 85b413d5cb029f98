"""What is left of budgets."""

from collections.abc import Callable, Iterable, Iterator

from kueue.accounting.spending import Spent
from kueue.objects import Json, split_key
from kueue.objects.times import format_time
from kueue.quantity import in_units
from kueue.scheduler import BudgetPlugin, Engine
from kueue.state.cluster import ClusterState


def owner_name(owner: str) -> str:
    """An owner is a LocalQueue's key, or a ClusterQueue's name."""
    namespace, name = split_key(owner)
    return f"{'LocalQueue' if namespace else 'ClusterQueue'} {name}"


def count_new_budgets(state: ClusterState, now: float, spending: Callable[[], Spent] | None) -> None:
    """Tell a copy's engine what new and changed budgets have spent: by `spending`, or else by the record of runs."""
    budgets = state.budgets
    if uncounted := {queue: budgets.of[queue] for queue in budgets.uncounted}:
        budgets.set_spending(uncounted, (spending or budgets.prepare(int(now)))(), int(now))
    state.engine.advance(now)


def budget_statuses(engine: Engine, owners: Iterable[str], now: float) -> Iterator[Json]:
    """One entry for each resource of each budget."""
    for owner in sorted(owners, key=split_key):
        if (figures := engine.plugin(BudgetPlugin).status(owner, now)) is None:
            continue
        namespace, name = split_key(owner)
        for resource, limit in sorted(figures.budget.limits.items()):
            seconds = {"limit": limit, "spent": figures.spent[resource], "left": figures.left[resource]}
            yield {
                "kind": "LocalQueue" if namespace else "ClusterQueue",
                "namespace": namespace,
                "name": name,
                "resource": resource,
                **{f"{figure}Seconds": in_units(resource, amount) for figure, amount in seconds.items()},
                "period": str(figures.budget.period),
                "renews": format_time(figures.renews_at),
                "whenSpent": "idle-only" if figures.budget.idle_only else "hold",
            }

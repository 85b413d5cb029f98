"""What is left of each budget, for `usage` and the dashboard."""

import time
from collections.abc import Sequence

from kueue.cli.client import visibility
from kueue.cli.client.session import Session
from kueue.cli.output.csv_rows import hours, unit_of, write_csv
from kueue.cli.output.printer import Printer, print_table
from kueue.objects import Json, make_key
from kueue.quantity import is_in_bytes

HEADINGS = ("Queue", "Resource", "Budget", "Spent", "Left", "Renews", "When spent")
_NAMES = ("kind", "namespace", "name", "resource")
_FIGURES = ("limit", "spent", "left")
_TERMS = ("period", "renews", "whenSpent")


async def read(session: Session, namespace: str) -> list[Json]:
    """The period is empty, so that few runs are read."""
    now = int(time.time())
    return list((await visibility.history(session, namespace, "usage", now, now)).get("budgets", ()))


def of(budgets: list[Json], resources: Sequence[str]) -> list[Json]:
    return [each for each in budgets if not resources or each["resource"] in resources]


def show(budgets: list[Json], printer: Printer, namespace: str) -> None:
    if printer.form == "csv":
        heading = [*_NAMES, "unit", *(f"{figure}Hours" for figure in _FIGURES), *_TERMS]
        write_csv([heading, *map(_sheet_row, budgets)])
    elif printer.wants_objects:
        printer.document({"kind": "Usage", "budgets": budgets})
    else:
        print_table(HEADINGS, list(map(table_row, budgets)), namespace)


def table_row(budget: Json) -> list[str]:
    limit, spent, left = (f"{hours(budget, f'{figure}Seconds'):.2f}" for figure in _FIGURES)
    queue = f"{budget['kind'].lower()}/{make_key(budget['namespace'], budget['name'])}"
    resource = budget["resource"] + (" (GiB)" if is_in_bytes(budget["resource"]) else "")
    return [queue, resource, f"{limit} a {budget['period']}", spent, left, budget["renews"], budget["whenSpent"]]


def _sheet_row(budget: Json) -> list[object]:
    figures = (round(hours(budget, f"{figure}Seconds"), 6) for figure in _FIGURES)
    return [*map(budget.get, _NAMES), unit_of(budget["resource"]), *figures, *map(budget.get, _TERMS)]

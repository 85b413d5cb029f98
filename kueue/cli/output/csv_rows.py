"""This module writes CSV that is safe to open in a spreadsheet."""

import csv
import sys
from collections.abc import Iterable, Sequence

from kueue.cli.text import clean
from kueue.quantity import is_in_bytes


def hours(resource: str, resource_seconds: float) -> float:
    """Convert resource-seconds to hours of the unit that `unit_of` names."""
    return resource_seconds / 3600 / (2**30 if is_in_bytes(resource) else 1)


def unit_of(resource: str) -> str:
    return "GiB" if is_in_bytes(resource) else "core" if resource == "cpu" else "each"


def write_csv(rows: Iterable[Sequence[object]]) -> None:
    """Text is always quoted, so that a spreadsheet that splits at semicolons finds no new cell in it."""
    writer = csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def as_text(cell: str) -> str:
    """Escape a cell that starts like a formula, which a spreadsheet would run."""
    text = clean(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

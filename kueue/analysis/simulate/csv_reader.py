"""This module reads a job history from CSV, as people and spreadsheets save it.

The header may follow title lines, use any common separator, and name its columns in several ways. Blank lines, repeated
headers and totals are skipped.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from kueue.analysis.bounds import Refused
from kueue.analysis.simulate import csv_values
from kueue.analysis.simulate.csv_values import CsvLocale
from kueue.analysis.simulate.history import GPU, History, Job
from kueue.quantity import QuantityError, is_in_bytes

_FIELDS = {
    "submitted": "submit submitted submittime submittedat submissiontime submitdate arrival arrivaltime created",
    "runtime": "runtime duration elapsed executiontime",
    "limit": "limit timelimit requestedtime maxruntime maxexectime maximumexecutiontime maximumexecutionseconds",
    "start": "start started starttime startedat",
    "end": "end ended endtime endedat finish finished finishtime finishedat",
    "queue": "queue localqueue queuename partition",
    "namespace": "namespace",
    "user": "user username submitter owner",
    "priority": "priority priorityclass",
    "pods": "pods",
    "cause": "cause",
    "evicted": "evicted",
    "cpu": "cpu cpus cores ncpus alloccpus reqcpus processors",
    "memory": "memory mem ram",
    GPU: "gpu gpus ngpus",
}
_BY_HEADING = {heading: name for name, headings in _FIELDS.items() for heading in headings.split()}
_LABELS = ("", "name", "id", "job", "jobid", "jobname", "workload", "clusterqueue", "flavors", "borrowed")
_TIMES = ("submitted", "start", "end")
_LENGTHS = ("runtime", "limit")
_NO_LIMIT = ("unlimited", "infinite", "partition_limit")  # As Slurm's sacct prints it.
_DETAILS = frozenset(_FIELDS) - {"cpu", "memory", GPU}
_NOTHING = frozenset(("", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"))
_FOOTER = re.compile(r"#|(grand )?totals?\b|sum\b", re.IGNORECASE)
_MOST_TITLE_LINES = 50


class _Row(NamedTuple):
    line: int
    values: list[str]


class Column(NamedTuple):
    position: int
    heading: str
    unit: str


@dataclass(frozen=True, slots=True)
class _Table:
    separator: str
    line: int  # This is the number of the header's line.
    header: list[str]
    columns: dict[str, Column]  # The key is the name of a field or of a resource.
    ignored: list[str]


def read_csv(text: str, resources: Collection[str], given: CsvLocale) -> History:
    """Read a history. Besides the usual headings, a column may be headed by any of the `resources`."""
    lines = io.StringIO(text, newline=None).readlines()
    table = _find_table(lines, resources)
    history = History(ignored_columns=table.ignored)
    rows = list(_without_steps(_rows(lines, table), table, history))
    reader = _RowReader(table, _locale(rows, table, given))
    for line, row in rows:
        reader.add(line, row, history)
    submitted = table.columns["submitted"]
    if (
        history.jobs
        and not submitted.unit
        and csv_values.may_be_spreadsheet_days(job.submitted for job in history.jobs)
    ):
        raise Refused(
            f"{submitted.heading!r} may hold a spreadsheet's day numbers: "
            f"head it '{submitted.heading} (days)' if so, and else '{submitted.heading} (s)'"
        )
    return history


def _find_table(lines: list[str], resources: Collection[str]) -> _Table:
    nearly = ""
    for number, line in enumerate(lines[:_MOST_TITLE_LINES], 1):
        for separator in ",;\t|":
            header = [
                cell.strip() for cell in next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            ]
            meanings = [_meaning(heading, resources) for heading in header]
            found = {name for name, _ in meanings}
            if "submitted" in found and ("runtime" in found or {"start", "end"} <= found):
                return _table(separator, number, header, meanings)
            if not nearly and len(found - {""}) > 1:
                nearly = f"; line {number} has no {'run time' if 'submitted' in found else 'submitted'} column"
                unknown = [heading for heading, (name, _) in zip(header, meanings, strict=True) if heading and not name]
                nearly += f" (not understood: {', '.join(map(repr, unknown)):.200})" if unknown else ""
    raise Refused(
        "found no header: a CSV history needs the columns 'submitted' and either 'runtime' or 'start' and 'end', "
        f"and a line of the Standard Workload Format has 18 numbers{nearly}"
    )


def _table(separator: str, line: int, header: list[str], meanings: list[tuple[str, str]]) -> _Table:
    columns: dict[str, Column] = {}
    ignored = []
    for position, (heading, (name, unit)) in enumerate(zip(header, meanings, strict=True)):
        if name in columns:
            raise Refused(f"line {line}: both {columns[name].heading!r} and {heading!r} would be the {name} column")
        if name:
            columns[name] = Column(position, heading, unit)
        elif "".join(_words(heading)) not in _LABELS:
            ignored.append(heading)
    if columns.keys() <= _DETAILS:
        raise Refused(f"line {line}: no column is a resource, such as cpu, memory, gpu or example.com/licence")
    return _Table(separator, line, header, columns, ignored)


def _words(heading: str) -> list[str]:
    return re.findall("[a-z0-9]+", heading.lower())


def _meaning(heading: str, resources: Collection[str]) -> tuple[str, str]:
    """Return the field or resource that a heading names, and its unit. Either is empty if the heading has none."""
    words, exact = _words(heading), heading.lower()
    if name := _BY_HEADING.get("".join(words)):
        return name, ""
    if named := next((each for each in resources if each.lower() == exact), None):
        return named, ""
    if re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+/[\w.-]+|hugepages-\w+|ephemeral-storage", exact):
        return heading, ""
    name, unit = _BY_HEADING.get("".join(words[:-1]), ""), "".join(words[-1:])
    if name in _TIMES and unit == "utc":
        return name, ""
    units = csv_values.SECONDS if name in (*_TIMES, *_LENGTHS) else csv_values.BYTES if is_in_bytes(name) else ()
    return (name, unit) if unit in units else ("", "")


def _rows(lines: list[str], table: _Table) -> Iterator[_Row]:
    reader = csv.reader(islice(lines, table.line, None), delimiter=table.separator, skipinitialspace=True)
    width, submitted = len(table.header), table.columns["submitted"].position
    try:
        for raw in reader:
            row, line = [cell.strip() for cell in raw] + [""] * (width - len(raw)), table.line + reader.line_num
            first = next(filter(None, row), "")
            if not first or row[:width] == table.header:
                continue
            if _FOOTER.match(first) and not row[submitted][:1].isdigit():
                continue
            if any(row[width:]):
                raise Refused(f"line {line} has {len(row)} cells, and the header has {width}")
            yield _Row(line, row)
    except csv.Error as error:
        raise Refused(f"line {table.line + reader.line_num}: {error}") from None


def _without_steps(rows: Iterator[_Row], table: _Table, history: History) -> Iterator[_Row]:
    """Skip job steps. Slurm's sacct lists the steps of job 7 after it, as 7.batch or 7.0."""
    headings = ["".join(_words(each)) for each in table.header]
    position = next((position for position, each in enumerate(headings) if each in ("jobid", "jobidraw")), None)
    job = None
    for line, row in rows:
        if position is not None and job and row[position].startswith(f"{job}."):
            history.skipped["are steps of a job"] += 1
        else:
            job = None if position is None else row[position]
            yield _Row(line, row)


def _locale(rows: list[_Row], table: _Table, given: CsvLocale) -> CsvLocale:
    """Infer from the file's values whatever the user has not said about its locale."""

    def values_of(names: Collection[str]) -> Iterator[str]:
        positions = [column.position for name, column in table.columns.items() if name in names]
        return (row[position] for _, row in rows for position in positions)

    numbers = values_of((table.columns.keys() - _DETAILS) | set(_LENGTHS))
    # A file that separates its values with commas uses a point as its decimal mark.
    decimal = given.decimal or csv_values.decimal_mark_in(numbers) or ("." if table.separator == "," else None)
    day_first = csv_values.day_first_in(values_of(_TIMES)) if given.day_first is None else given.day_first
    return CsvLocale(decimal, day_first, csv_values.are_bare_dates(values_of(_TIMES)))


class _RowReader:
    def __init__(self, table: _Table, locale: CsvLocale) -> None:
        self._columns = table.columns
        self._resources = sorted(table.columns.keys() - _DETAILS)
        self._locale = locale
        self._value = lru_cache(maxsize=4096)(self._read)

    def add(self, line: int, row: list[str], history: History) -> None:
        try:
            if job := self._job({name: row[column.position] for name, column in self._columns.items()}, history):
                history.jobs.append(job)
        except ValueError as error:
            raise Refused(f"line {line}: {error}") from None

    def _job(self, row: dict[str, str], history: History) -> Job | None:
        if "evicted" in row and not history.takes_run(row.get("cause", ""), row["evicted"].lower() == "true"):
            return None
        given = {name: text for name, text in row.items() if text.lower() not in _NOTHING}
        if "submitted" not in given:
            raise ValueError(f"{self._columns['submitted'].heading!r} is empty")
        submitted = float(self._value("submitted", given["submitted"]))
        if "runtime" in given:
            seconds = float(self._value("runtime", given["runtime"]))
        elif "start" in given and "end" in given:
            seconds = float(self._value("end", given["end"]) - self._value("start", given["start"]))
        else:
            history.skipped["have no run time"] += 1
            return None
        if seconds < 0:
            raise ValueError("the job ends before it starts")
        requests = tuple((name, Fraction(self._value(name, given[name]))) for name in self._resources if name in given)
        priority, limit = given.get("priority", "0"), given.get("limit", _NO_LIMIT[0])
        return Job(
            submitted,
            seconds,
            requests,
            given.get("queue", ""),
            given.get("namespace", ""),
            given.get("user", ""),
            priority if priority[0].isalpha() else int(self._value("priority", priority)),
            max(1, int(self._value("pods", given.get("pods", "1")))),
            None if limit.lower() in _NO_LIMIT else float(self._value("limit", limit)) or None,
        )

    def _read(self, name: str, text: str) -> float | Fraction:
        locale, column = self._locale, self._columns.get(name, Column(0, name, ""))
        try:
            if name in _TIMES:
                return locale.moment(text, column.unit)
            if name in _LENGTHS:
                return locale.duration(text, column.unit)
            return locale.whole(text) if name in _DETAILS else locale.amount(text, name, column.unit)
        except QuantityError as error:
            raise ValueError(f"in {column.heading!r}, {error}") from None
        except ValueError as error:
            raise ValueError(f"{text[:60]!r} in {column.heading!r} {error}") from None

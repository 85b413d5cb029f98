"""This module has the stored format of ended runs: ConfigMaps that each hold a page of gzipped lines of JSON.

`data.number` orders the pages, and `firstEnd` and `lastEnd` span the ends of their runs. Each line is an array of the
fields of a `Run`, with CPU in millicores. A line such as `{"notRunning": [12.5]}` may follow it, with one number for
each of the run's resources. `spent.json.gz` carries what budgets had spent in the pages that 0.1.0 dropped.
"""

import base64
import contextlib
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import orjson

from kueue.accounting.run import Held, Run, RunPreemptor, parse_labels
from kueue.objects import Json
from kueue.objects.encoding import dumps_to_keep

FORMAT = "1"
LABEL = "kueue-py.io/runs"
MOST_PAGES = 64  # The chart's Role names each.
RUNS_IN_A_PAGE = 4000
MOST_UNPACKED_BYTES = 4 * 2**20
_FULL_BYTES = 900_000  # Before compression, so that any page fits in a ConfigMap.
_BODY = "runs.jsonl.gz"
_CARRIED = "spent.json.gz"
_HELD = Run._fields.index("held")
_NOT_RUNNING = Held._fields.index("not_running")
_LABELS = Run._fields.index("labels")

Carried = dict[tuple[int, str, str], float]  # By the start of a period, the queue and the resource.


class PageError(ValueError):
    """A ConfigMap is not a page that this version can read."""


@dataclass(frozen=True, slots=True)
class Page:
    number: int  # One more than the page before it.
    first_end: int
    last_end: int
    body: str  # In base64.
    # This is what budgets had spent in the pages that 0.1.0 dropped, which have no totals. It is in base64.
    carry: str = ""

    @classmethod
    def read(cls, config_map: Json) -> Self:
        with reading(config_map) as (data, files):
            number, first_end, last_end = (int(data[name]) for name in ("number", "firstEnd", "lastEnd"))
            page = cls(number, first_end, last_end, files[_BODY], files.get(_CARRIED, ""))
            unpack(page.body)
            page.carried()
            return page

    def content(self) -> Json:
        data = {"format": FORMAT, "number": self.number, "firstEnd": self.first_end, "lastEnd": self.last_end}
        files = {_BODY: self.body, **({_CARRIED: self.carry} if self.carry else {})}
        return {"data": {name: str(value) for name, value in data.items()}, "binaryData": files}

    def carried(self) -> Carried:
        rows = orjson.loads(unpack(self.carry)) if self.carry else ()
        return {(int(since), queue, resource): float(spent) for since, queue, resource, spent in rows}

    def lines(self) -> list[bytes]:
        """Return the text of each run. A line that holds an object belongs to the run before it."""
        return list(filter(None, re.split(rb"\n(?!\{)", unpack(self.body))))

    def runs(self) -> Iterator[Run]:
        for text in self.lines():
            line, _, addition = text.partition(b"\n")
            try:
                run = parse_run(orjson.loads(line))
                yield _with_addition(run, addition) if addition else run
            except (ValueError, TypeError, LookupError):  # One line that was edited by hand must not hide the others.
                continue


@contextlib.contextmanager
def reading(config_map: Json) -> Iterator[tuple[Json, Json]]:
    """Give a ConfigMap's `data` and `binaryData`, and turn any failure to make sense of them into a PageError."""
    data = config_map.get("data") or {}
    if data.get("format") != FORMAT:
        raise PageError(f"its format is {data.get('format')!r}, and this version reads {FORMAT!r}")
    try:
        yield data, config_map["binaryData"]
    except (KeyError, TypeError, ValueError, OSError, EOFError, zlib.error) as error:
        raise PageError(f"it is damaged: {error!r}") from error


def parse_run(fields: list[Any]) -> Run:
    fields[_HELD] = tuple(Held(*each) for each in fields[_HELD])
    fields[_LABELS:] = map(parse_labels, fields[_LABELS:])
    if not (run := Run(*fields)).is_well_formed or run.preemptor is not None:
        raise TypeError("a field has the wrong type")
    return run


def _with_addition(run: Run, addition: bytes) -> Run:
    # The run still counts if only this line is damaged.
    with contextlib.suppress(ValueError, TypeError, LookupError):
        fields = orjson.loads(addition)
        if "notRunning" in fields:
            means = zip(run.held, fields["notRunning"], strict=True)
            run = run._replace(held=tuple(held._replace(not_running=mean + 0) for held, mean in means))
        if "preemptor" in fields:
            run = run._replace(preemptor=RunPreemptor(*map(str, fields["preemptor"])))
    return run


def _addition(run: Run) -> bytes:
    """This takes a line of its own, so that after a rollback 0.1.0 skips it and still reads the run.

    The line is an object. `notRunning` has, for each resource, the part of the mean that had no running Pod.
    `preemptor` has the fields of a `RunPreemptor`, in order. Either is left out if there is nothing to say.
    """
    means = [float(each.not_running) for each in run.held]
    fields: Json = {"notRunning": means} if any(means) else {}
    if run.preemptor:
        fields["preemptor"] = list(run.preemptor)
    return b"\n" + orjson.dumps(fields) if fields else b""


def extended(newest: Page | None, runs: Sequence[Run]) -> tuple[Page, int]:
    """Return the page to write next, and how many of the runs it took. It extends `newest` unless that is full."""
    lines = newest.lines() if newest else []
    size, taken = sum(map(len, lines)), 0
    for run in runs:
        line = line_of(run) + _addition(run)
        size += len(line)
        if lines and (len(lines) >= RUNS_IN_A_PAGE or size > _FULL_BYTES):
            break
        lines.append(line)
        taken += 1
    if newest and not taken:
        fresh, taken = extended(None, runs)
        return replace(fresh, number=newest.number + 1, carry=newest.carry), taken
    ends = [*(run.end for run in runs[:taken]), *((newest.first_end, newest.last_end) if newest else ())]
    number, carry = (newest.number, newest.carry) if newest else (1, "")
    return Page(number, min(ends), max(ends), pack(b"\n".join(lines) + b"\n"), carry), taken


def line_of(run: Run) -> bytes:
    fields: list[object] = list(run[:_LABELS])
    if run.labels:
        fields.append(dict(run.labels))
    elif run.limit is None:
        fields.pop()
    fields[_HELD] = [each[:_NOT_RUNNING] for each in run.held]
    if any(abs(each.amount) >= 1 << 63 for each in run.held):  # JSON's integers end at 64 bits, and quantities do not.
        fields[_HELD] = [(*each[:2], *map(float, each[2:_NOT_RUNNING])) for each in run.held]
    return dumps_to_keep(fields, default=list)


def pack(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()


def unpack(text: str, most_bytes: int = MOST_UNPACKED_BYTES) -> bytes:
    with gzip.open(io.BytesIO(base64.b64decode(text))) as file:
        if len(content := file.read(most_bytes + 1)) > most_bytes:
            raise ValueError(f"it unpacks to more than {most_bytes >> 20} MiB")
    return content

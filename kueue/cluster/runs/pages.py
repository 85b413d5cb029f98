"""The stored format: ConfigMaps that each hold a page of runs, as gzipped lines of JSON."""

import base64
import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import orjson

from kueue.cluster.runs.run import Held, Run
from kueue.objects import Json

FORMAT = "1"
LABEL = "kueue-py.io/runs"
MOST_PAGES = 64  # The chart's Role names each.
RUNS_IN_A_PAGE = 4000
MOST_UNPACKED_BYTES = 4 * 2**20
_FULL_BYTES = 900_000  # Before compression, so that any page fits in a ConfigMap.
_BODY = "runs.jsonl.gz"
_CARRIED = "spent.json.gz"
_HELD = Run._fields.index("held")

Carried = dict[tuple[int, str, str], float]  # By the start of a period, the queue and the resource.


class PageError(ValueError):
    """A ConfigMap is not a page that this version can read."""


@dataclass(frozen=True, slots=True)
class Page:
    number: int  # One more than the page before it.
    first_end: int
    last_end: int
    body: str  # In base64.
    carry: str = ""  # The same. What budgets had spent in the pages that have made room for newer ones.

    @classmethod
    def read(cls, config_map: Json) -> Self:
        data = config_map.get("data") or {}
        if data.get("format") != FORMAT:
            raise PageError(f"its format is {data.get('format')!r}, and this version reads {FORMAT!r}")
        try:
            numbers, files = (data[name] for name in ("number", "firstEnd", "lastEnd")), config_map["binaryData"]
            number, first_end, last_end = map(int, numbers)
            page = cls(number, first_end, last_end, files[_BODY], files.get(_CARRIED, ""))
            page.lines()
            page.carried()
        except (KeyError, TypeError, ValueError, OSError, EOFError, zlib.error) as error:
            raise PageError(f"it is damaged: {error!r}") from error
        return page

    def content(self) -> Json:
        data = {"format": FORMAT, "number": self.number, "firstEnd": self.first_end, "lastEnd": self.last_end}
        files = {_BODY: self.body, **({_CARRIED: self.carry} if self.carry else {})}
        return {"data": {name: str(value) for name, value in data.items()}, "binaryData": files}

    def carried(self) -> Carried:
        rows = orjson.loads(_unpacked(self.carry)) if self.carry else ()
        return {(int(since), queue, resource): float(spent) for since, queue, resource, spent in rows}

    def carrying(self, carried: Carried) -> Self:
        rows = [(*key, spent) for key, spent in carried.items()]
        return replace(self, carry=_packed(orjson.dumps(rows)) if rows else "")

    def lines(self) -> list[bytes]:
        return _unpacked(self.body).splitlines()

    def runs(self) -> Iterator[Run]:
        for line in self.lines():
            try:
                fields = orjson.loads(line)
                fields[_HELD] = tuple(map(Held._make, fields[_HELD]))
                if (run := Run(*fields)).is_well_formed:
                    yield run
            except (ValueError, TypeError, LookupError):  # One line that was edited by hand must not hide the others.
                continue


def extended(newest: Page | None, runs: Sequence[Run]) -> tuple[Page, int]:
    """The page to write next, and how many of the runs it took in. That is `newest` grown, unless it is full."""
    lines = newest.lines() if newest else []
    size, taken = sum(map(len, lines)), 0
    for run in runs:
        line = _line(run)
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
    return Page(number, min(ends), max(ends), _packed(b"\n".join(lines) + b"\n"), carry), taken


def _line(run: Run) -> bytes:
    fields: list[object] = list(run[:-1] if run.limit is None else run)
    if any(abs(each.amount) >= 1 << 63 for each in run.held):  # JSON's integers end at 64 bits, and quantities do not.
        fields[_HELD] = [(*each[:2], *map(float, each[2:])) for each in run.held]
    return orjson.dumps(fields, default=list)


def _packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()


def _unpacked(text: str) -> bytes:
    with gzip.open(io.BytesIO(base64.b64decode(text))) as file:
        if len(content := file.read(MOST_UNPACKED_BYTES + 1)) > MOST_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than {MOST_UNPACKED_BYTES >> 20} MiB")
    return content

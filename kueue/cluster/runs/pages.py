"""The stored format: ConfigMaps that each hold a page of runs, as gzipped lines of JSON."""

import base64
import gzip
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import orjson

from kueue.cluster.runs.run import Held, Run
from kueue.objects import Json

FORMAT = "1"
LABEL = "kueue-py.io/runs"
MOST_PAGES = 64  # The chart's Role names each.
RUNS_IN_A_PAGE = 4000
_FULL_BYTES = 900_000  # Before compression, so that any page fits in a ConfigMap.
_BODY = "runs.jsonl.gz"


class PageError(ValueError):
    """A ConfigMap is not a page that this version can read."""


@dataclass(frozen=True, slots=True)
class Page:
    number: int  # One more than the page before it.
    first_end: int
    last_end: int
    body: str  # In base64.

    @classmethod
    def read(cls, config_map: Json) -> Self:
        data = config_map.get("data") or {}
        if data.get("format") != FORMAT:
            raise PageError(f"its format is {data.get('format')!r}, and this version reads {FORMAT!r}")
        try:
            page = cls(
                int(data["number"]), int(data["firstEnd"]), int(data["lastEnd"]), config_map["binaryData"][_BODY]
            )
            page.lines()
        except (KeyError, ValueError, OSError, EOFError, zlib.error) as error:
            raise PageError(f"it is damaged: {error!r}") from error
        return page

    def content(self) -> Json:
        data = {"format": FORMAT, "number": self.number, "firstEnd": self.first_end, "lastEnd": self.last_end}
        return {"data": {name: str(value) for name, value in data.items()}, "binaryData": {_BODY: self.body}}

    def lines(self) -> list[bytes]:
        return gzip.decompress(base64.b64decode(self.body)).splitlines()

    def runs(self) -> Iterator[Run]:
        for line in self.lines():
            try:
                *fields, held = orjson.loads(line)
                yield Run._make((*fields, tuple(map(Held._make, held))))
            except (ValueError, TypeError):  # One line that was edited by hand must not hide the others.
                continue


def extended(newest: Page | None, runs: Sequence[Run]) -> tuple[Page, int]:
    """The page to write next, and how many of the runs it took in. That is `newest` grown, unless it is full."""
    lines = newest.lines() if newest else []
    size, taken = sum(map(len, lines)), 0
    for run in runs:
        line = orjson.dumps(run, default=list) if _is_small(run) else _with_large_numbers(run)
        size += len(line)
        if lines and (len(lines) >= RUNS_IN_A_PAGE or size > _FULL_BYTES):
            break
        lines.append(line)
        taken += 1
    if newest and not taken:
        fresh, taken = extended(None, runs)
        return Page(newest.number + 1, fresh.first_end, fresh.last_end, fresh.body), taken
    ends = [*(run.end for run in runs[:taken]), *((newest.first_end, newest.last_end) if newest else ())]
    body = base64.b64encode(gzip.compress(b"\n".join(lines) + b"\n", compresslevel=6, mtime=0)).decode()
    return Page(newest.number if newest else 1, min(ends), max(ends), body), taken


def _is_small(run: Run) -> bool:
    return all(abs(each.amount) < 1 << 63 for each in run.held)


def _with_large_numbers(run: Run) -> bytes:
    """JSON's integers end at 64 bits, and quantities do not."""
    held = [(*each[:2], *map(float, each[2:])) for each in run.held]
    return orjson.dumps((*run[:-1], held))

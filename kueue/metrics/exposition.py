"""Prometheus's text format.

prometheus_client renders a whole scrape in one call, which would stall the event loop, and spells a bucket's
bound `1.0` where Kueue's dashboards select `1`.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate

from kueue.metrics.metric import ROLE, Metric
from kueue.metrics.tally import Cells, Labels, Tally

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Sample = tuple[Metric, Labels, float]

_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", '"': r"\""})
_NOT_FINITE = {"inf": "+Inf", "-inf": "-Inf", "nan": "NaN"}


def render(metrics: Iterable[Metric], tally: Tally, samples: Iterable[Sample], role: str) -> Iterator[str]:
    """The text in small pieces, many of them empty: the caller may pause after any. Other metrics are left out."""
    sampled: dict[Metric, list[str]] = {metric: [] for metric in metrics}
    templates = {metric: _template(metric, role) for metric in sampled}
    for metric, labels, value in samples:
        if metric in sampled:
            sampled[metric].append(_line(metric.name, templates[metric] % _escaped(labels), value))
        yield ""
    for metric, template in templates.items():
        header = f"# HELP {metric.name} {metric.help}\n# TYPE {metric.name} {metric.kind}\n"
        for text in _family(metric, template, sampled.pop(metric), tally):
            yield header + text
            header = ""


def _family(metric: Metric, template: str, lines: list[str], tally: Tally) -> Iterator[str]:
    yield from lines
    for labels, cells in tally.series(metric):
        spelled = template % _escaped(labels)
        yield _histogram(metric, spelled, cells) if metric.buckets else _line(metric.name, spelled, cells[0])


def _histogram(metric: Metric, labels: str, cells: Cells) -> str:
    start = f"{metric.name}_bucket{{{labels}{',' if labels else ''}le="
    counts = list(accumulate(cells[:-1]))
    buckets = [f'{start}"{bound}"}} {count}\n' for bound, count in zip(_bounds(metric), counts, strict=True)]
    totals = _line(f"{metric.name}_sum", labels, cells[-1]), _line(f"{metric.name}_count", labels, counts[-1])
    return "".join((*buckets, *totals))


@cache
def _bounds(metric: Metric) -> tuple[str, ...]:
    return (*(f"{bound:g}" for bound in metric.buckets), "+Inf")


def _line(name: str, labels: str, value: float) -> str:
    number = value if math.isfinite(value) else _NOT_FINITE[str(value)]
    return f"{name}{{{labels}}} {number}\n" if labels else f"{name} {number}\n"


def _template(metric: Metric, role: str) -> str:
    return ",".join(f'{label}="{role if label == ROLE else "%s"}"' for label in metric.labels)


def _escaped(labels: Labels) -> Labels:
    together = "".join(labels)
    if '"' in together or "\\" in together or "\n" in together:
        return tuple(label.translate(_ESCAPES) for label in labels)
    return labels

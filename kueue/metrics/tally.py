"""The values that are kept between scrapes."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from kueue.metrics.metric import Metric

Labels = tuple[str, ...]
SeriesValues = list[
    float
]  # A counter's or gauge's value; or a histogram's count in each bucket, +Inf included, then its sum.


class Tally:
    """A series belongs to its subject: its leading labels, such as a queue's name. Other metrics are ignored."""

    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._series: dict[Metric, dict[Labels, dict[Labels, SeriesValues]]] = {metric: {} for metric in metrics}

    def add(self, metric: Metric, subject: Labels, details: Labels = (), amount: int = 1) -> None:
        if cells := self._cells(metric, subject, details):
            cells[0] += amount

    def set(self, metric: Metric, subject: Labels, value: float) -> None:
        if cells := self._cells(metric, subject, ()):
            cells[0] = value

    def observe(self, metric: Metric, subject: Labels, details: Labels, seconds: float, times: int = 1) -> None:
        if cells := self._cells(metric, subject, details):
            seconds = max(seconds, 0)  # The API server's clock may be ahead.
            cells[bisect_left(metric.buckets, seconds)] += times
            cells[-1] += seconds * times

    def forget(self, first_labels: Iterable[str], subject: Labels) -> None:
        """Drop a subject's series from each metric that starts with one of these labels."""
        for metric, subjects in self._series.items():
            if metric.labels and metric.labels[0] in first_labels:
                subjects.pop(subject, None)

    def forget_subject(self, metric: Metric, subject: Labels) -> None:
        self._series[metric].pop(subject, None)

    def subjects(self, metric: Metric) -> list[Labels]:
        return list(self._series.get(metric, ()))

    def series(self, metric: Metric) -> Iterator[tuple[Labels, SeriesValues]]:
        """Recording may go on between two of them."""
        for subject in self.subjects(metric):
            for details, cells in list(self._series[metric].get(subject, {}).items()):
                yield subject + details, cells

    def _cells(self, metric: Metric, subject: Labels, details: Labels) -> SeriesValues | None:
        subjects = self._series.get(metric)
        if subjects is None:
            return None
        try:
            return subjects[subject][details]
        except KeyError:
            cells: SeriesValues = [0] * (len(metric.buckets) + 2 if metric.buckets else 1)
            subjects.setdefault(subject, {})[details] = cells
            return cells

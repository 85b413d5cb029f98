"""This module keeps the values of counters and histograms between scrapes."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from kueue.metrics.metric import Metric

Labels = tuple[str, ...]
SeriesValues = list[
    float
]  # This is one value, or for a histogram the count in each bucket, +Inf included, and then the sum.


class Tally:
    """This keeps the series of the given metrics, and ignores all other metrics.

    Series are grouped by subject, which is their leading labels, such as a queue's name. All the series of a deleted
    queue can therefore be dropped at once.
    """

    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._series: dict[Metric, dict[Labels, dict[Labels, SeriesValues]]] = {metric: {} for metric in metrics}

    def add(self, metric: Metric, subject: Labels, details: Labels = (), amount: int = 1) -> None:
        if values := self._values(metric, subject, details):
            values[0] += amount

    def set(self, metric: Metric, subject: Labels, value: float) -> None:
        if values := self._values(metric, subject, ()):
            values[0] = value

    def observe(self, metric: Metric, subject: Labels, details: Labels, seconds: float, times: int = 1) -> None:
        if values := self._values(metric, subject, details):
            seconds = max(seconds, 0)  # The API server's clock may be ahead.
            values[bisect_left(metric.buckets, seconds)] += times
            values[-1] += seconds * times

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
        """Yield a metric's series. It is safe to record more between two of them."""
        for subject in self.subjects(metric):
            for details, values in list(self._series[metric].get(subject, {}).items()):
                yield subject + details, values

    def _values(self, metric: Metric, subject: Labels, details: Labels) -> SeriesValues | None:
        subjects = self._series.get(metric)
        if subjects is None:
            return None
        try:
            return subjects[subject][details]
        except KeyError:
            values: SeriesValues = [0] * (len(metric.buckets) + 2 if metric.buckets else 1)
            subjects.setdefault(subject, {})[details] = values
            return values

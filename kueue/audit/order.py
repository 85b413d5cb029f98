"""Two ways to put the changes of different kinds in one order. Each gives a change its place, as a number."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(slots=True)
class Span:
    """For a change: the places that it may have. A watch pins that down, and a new list does not."""

    start: float
    end: float = math.inf


class ByTime:
    """A place is the time of hearing. It suits any cluster, and forgives whatever is within `skew` seconds of right."""

    def __init__(self, skew: float) -> None:
        self.skew = skew
        self._now = 0.0

    def place(self, _version: str, at: float) -> float:
        self._now = max(self._now, at)
        return at

    def time_of(self, place: float) -> float:
        return place

    def before(self, place: float, seconds: float) -> float:
        return place - max(seconds, self.skew)

    def horizon(self, _heard: Iterable[float]) -> float:
        return self._now

    def describe(self, span: Span) -> str:
        return f"for {span.end - span.start:.3g}s"


class ByVersion:
    """A place is the resourceVersion, which is etcd's revision. It is exact, but only if one etcd stores every kind."""

    skew = 0.0

    def __init__(self) -> None:
        self._versions = [-math.inf]  # Each that was the highest so far,
        self._times = [-math.inf]  # and when it was heard.

    def place(self, version: str, at: float) -> float:
        if (place := int(version)) > self._versions[-1]:
            self._versions.append(place)
            self._times.append(at)
        return place

    def time_of(self, place: float) -> float:
        """A change that a slow watch brought is no younger than a later one from another."""
        return self._times[bisect_left(self._versions, place)]

    def before(self, place: float, seconds: float) -> float:
        """The first place that may be within so many seconds before this one."""
        return min(place, self._versions[bisect_right(self._times, self.time_of(place) - seconds) - 1] + 1)

    def horizon(self, heard: Iterable[float]) -> float:
        """Up to where all is known, given how far each watch has come. Nothing lies between two versions."""
        return min(heard) + 0.5

    def describe(self, span: Span) -> str:
        return f"at version {span.start:.0f}"


Order = ByTime | ByVersion

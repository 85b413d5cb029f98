"""This module puts the changes of different kinds in one order, either by time or by resourceVersion.

Either way gives each change a position, which is a number. The checks compare positions, and never ask which of the two
ways made them.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(slots=True)
class Interval(ABC):
    """The positions from `start` up to `end`. One that is still open has no end."""

    start: float
    end: float = math.inf

    def between(self, start: float, end: float = math.inf) -> Self:
        """Return another interval in the same unit as this one."""
        return type(self)(start, end)

    @abstractmethod
    def describe(self) -> str: ...


class TimeInterval(Interval):
    """Its ends are times, in seconds."""

    __slots__ = ()

    def describe(self) -> str:
        return f"for {self.end - self.start:.3g}s"


class VersionInterval(Interval):
    """Its ends are resourceVersions."""

    __slots__ = ()

    def describe(self) -> str:
        return f"at version {self.start:.0f}"


class ByTime:
    """A change's position is the time at which the auditor heard of it.

    This suits any cluster, and forgives whatever is within `skew` seconds of right.
    """

    interval = TimeInterval

    def __init__(self, skew: float) -> None:
        self.skew = skew
        self._now = 0.0

    def position(self, _version: str, at: float) -> float:
        self._now = max(self._now, at)
        return at

    def time_of(self, position: float) -> float:
        return position

    def before(self, position: float, seconds: float) -> float:
        return position - max(seconds, self.skew)

    def watermark(self, _heard: Iterable[float]) -> float:
        return self._now

    def describe(self, time: float) -> str:
        return f"at time {time:.3f}"


class ByVersion:
    """A change's position is its resourceVersion, which is etcd's revision.

    This is exact, but only if one etcd stores every kind.
    """

    interval = VersionInterval
    skew = 0.0

    def __init__(self) -> None:
        # These lists hold each version that was the highest so far, and the time at which it was heard.
        self._versions = [-math.inf]
        self._times = [-math.inf]

    def position(self, version: str, at: float) -> float:
        if (position := int(version)) > self._versions[-1]:
            self._versions.append(position)
            self._times.append(at)
        return position

    def time_of(self, version: float) -> float:
        """Return when this version or a later one was first heard of, since one watch may lag behind another."""
        return self._times[bisect_left(self._versions, version)]

    def before(self, version: float, seconds: float) -> float:
        """Return the first version that may be within so many seconds before this one."""
        return min(version, self._versions[bisect_right(self._times, self.time_of(version) - seconds) - 1] + 1)

    def watermark(self, heard: Iterable[float]) -> float:
        """Return the position up to which every watch has delivered all changes. None lies between two versions."""
        return min(heard) + 0.5

    def describe(self, version: float) -> str:
        return f"at version {version:.0f}"


Order = ByTime | ByVersion

"""This module defines how a metric is declared. The reference documentation is generated from the declarations."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from kueue.api.config import Configuration

ROLE = "replica_role"
SHORT_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


@dataclass(frozen=True, slots=True)
class Prerequisite:
    """A setting without which a metric is not reported."""

    description: str
    holds: Callable[["Configuration"], bool]


@dataclass(frozen=True, slots=True, eq=False)
class Metric:
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    help: str
    labels: tuple[str, ...]  # ROLE, if present, is last, and is filled in at the scrape.
    buckets: tuple[float, ...]
    needs: tuple[Prerequisite, ...]


def counter(name: str, labels: str, description: str, *needs: Prerequisite) -> Metric:
    return Metric(name, "counter", description, tuple(labels.split()), (), needs)


def gauge(name: str, labels: str, description: str, *needs: Prerequisite) -> Metric:
    return Metric(name, "gauge", description, tuple(labels.split()), (), needs)


def histogram(name: str, labels: str, buckets: tuple[float, ...], description: str, *needs: Prerequisite) -> Metric:
    return Metric(name, "histogram", description, tuple(labels.split()), buckets, needs)


def declared_in(*modules: ModuleType) -> Iterator[Metric]:
    return (value for module in modules for value in vars(module).values() if isinstance(value, Metric))

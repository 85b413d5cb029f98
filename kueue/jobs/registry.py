"""The adapter of each framework that the configuration can name."""

from collections.abc import Iterable

from kueue.jobs.adapter import Adapter
from kueue.jobs.batch import BatchJob

_ADAPTERS: dict[str, Adapter] = {"batch/job": BatchJob()}


def adapters_for(frameworks: Iterable[str]) -> list[Adapter]:
    return [_ADAPTERS[framework] for framework in frameworks]

"""A job history, whichever format it came in."""

from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

MOST_JOBS = 2_000_000
GPU = "gpu"  # Stands for the GPU resource that the manifests have.


class Job(NamedTuple):
    submitted: float
    seconds: float
    requests: tuple[tuple[str, Fraction], ...]  # Of the whole job, in whole units.
    queue: str = ""
    namespace: str = ""
    user: str = ""
    priority: int | str = 0  # A number, or the name of a class.
    pods: int = 1
    limit: float | None = None  # The maximum execution time that it declared.

    @property
    def lasts(self) -> float:
        """The manager stops a job at its limit."""
        return self.seconds if self.limit is None else min(self.seconds, self.limit)


@dataclass(slots=True)
class History:
    jobs: list[Job] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # By why.
    ignored_columns: list[str] = field(default_factory=list)
    is_export: bool = False  # Its amounts are what quota was charged, so no transformation applies again.

    def takes_run(self, cause: str, evicted: bool) -> bool:
        """Of a cluster's export. Only a job's last run tells how long it needs."""
        self.is_export = True
        if evicted or cause == "Running":
            self.skipped["ended in an eviction" if evicted else "had not ended"] += 1
        return not evicted and cause != "Running"

    def notes(self) -> list[str]:
        notes = [f"Left out {count:,} of the history's entries, which {why}." for why, count in self.skipped.items()]
        if cut := sum(job.lasts < job.seconds for job in self.jobs):
            notes.append(f"Stopped {cut:,} of the history's jobs at their declared limit, which they ran past.")
        return notes + ([f"Columns not used: {', '.join(self.ignored_columns)}."] if self.ignored_columns else [])

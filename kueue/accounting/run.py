"""This module defines a run, which is one unbroken hold on quota. A Workload that was evicted can have several."""

from collections.abc import Collection, Mapping
from types import NoneType
from typing import NamedTuple

from kueue.lifecycle import time_limits
from kueue.lifecycle import workload as w
from kueue.lifecycle.usage import usage_of
from kueue.lifecycle.workload import Workload
from kueue.objects.meta import is_deleting, labels_of, make_key

RUNNING = "Running"
DELETED = "Deleted"
EVICTED = "Evicted"  # This is the cause of an eviction whose reason was not seen.

RunId = tuple[str, int]
Identity = tuple[str, int, str, bool]
Labels = tuple[tuple[str, str], ...]  # These are keys with their values, sorted by key.

_TYPES = (*[str] * 7, *[int] * 5, str, bool)
_HELD_TYPES = {(0, str), (1, str), *((place, number) for place in (2, 3, 4, 5) for number in (int, float))}


class Held(NamedTuple):
    """This is how much of one resource in one flavor a run held."""

    flavor: str
    resource: str
    amount: int
    borrowed: int  # The part of the amount that lay above the ClusterQueue's nominal quota at the start.
    mean: float  # Below the amount if finished Pods gave quota back early, and above it if Pods used more.
    not_running: float = 0  # The part of the mean that was admitted and had no running Pod.

    @property
    def flavor_resource(self) -> tuple[str, str]:
        return self.flavor, self.resource


class RunPreemptor(NamedTuple):
    """This is the Workload for which a run was preempted. It is recorded whole, because it may be deleted later."""

    namespace: str
    workload: str
    job: str
    user: str
    cluster_queue: str


class Run(NamedTuple):
    """The fields up to `labels`, in this order, are version 1 of the stored format."""

    uid: str  # The first 13 characters of the Workload's.
    namespace: str
    workload: str
    job: str  # kind/name, or empty.
    user: str
    local_queue: str
    cluster_queue: str
    priority: int
    pods: int
    submitted: int
    start: int
    end: int
    cause: str
    evicted: bool  # Whether it was cut short, so that its length says nothing of the job's.
    held: tuple[Held, ...]
    limit: int | None = None  # Its declared maximum execution time, in seconds.
    labels: Labels = ()  # A line ends before this if it is empty, and before the limit too if there is none.
    preemptor: RunPreemptor | None = None  # This is stored on a line of its own, after the run's.

    @property
    def is_well_formed(self) -> bool:
        """Whether the fields of a run that was read from a page have the right types."""
        return (
            tuple(map(type, self[: len(_TYPES)])) == _TYPES
            and type(self.limit) in (int, NoneType)
            and all(_HELD_TYPES.issuperset(enumerate(map(type, each))) for each in self.held)
        )

    @property
    def id(self) -> RunId:
        """This identifies the run both while it is open and after it has ended."""
        return self.uid, self.start

    @property
    def identity(self) -> Identity:
        """This identifies an ended run on every replica. It leaves out the end, on which their clocks may differ.

        A run that ended in its first second may share its start and cause with the next run, so it is marked. A deleted
        Workload has no next run, and only its end is timed by each replica's own clock.
        """
        return self.uid, self.start, self.cause, self.end == self.start and self.cause != DELETED

    @property
    def queues(self) -> tuple[str, str]:
        """These are the queues whose budgets pay for the run."""
        return self.cluster_queue, make_key(self.namespace, self.local_queue)


class RunEnd(NamedTuple):
    at: float
    cause: str
    evicted: bool


def parse_labels(stored: Mapping[str, str]) -> Labels:
    return tuple(sorted((key, str(value)) for key, value in dict(stored).items()))


def short_uid(workload: Workload) -> str:
    return workload.uid[:13]


def begun(workload: Workload, label_keys: Collection[str] = ()) -> Run:
    """Return the Workload's run as it was at its start, with nothing marked as borrowed."""
    whole = (
        Workload({**workload.obj, "status": {"admission": workload.admission}}) if workload.reclaimable else workload
    )
    asked = {each.get("name"): each.get("count", 1) for each in workload.pod_sets}
    start = int(workload.since(w.QUOTA_RESERVED))
    return Run(
        uid=short_uid(workload),
        namespace=workload.namespace,
        workload=workload.metadata["name"],
        job=workload.job,
        user=workload.submitter,
        local_queue=workload.queue_name,
        cluster_queue=workload.cluster_queue or "",
        priority=workload.priority,
        pods=sum(each.get("count", asked.get(name, 1)) or 0 for name, each in workload.assignments.items()),
        submitted=int(workload.created_at),
        start=start,
        end=start,
        cause=RUNNING,
        evicted=False,
        held=tuple(Held(*flavor_resource, amount, 0, amount) for flavor_resource, amount in usage_of(whole).items()),
        limit=time_limits.declared_limit(workload) or time_limits.enforced_limit(workload),
        labels=tuple(sorted(each for each in labels_of(workload.obj).items() if each[0] in label_keys)),
    )


def is_last_run(run: Run, finished: Workload) -> bool:
    """Return whether this is the run with which a Workload finished, and not an earlier one of the same start."""
    last = short_uid(finished), int(finished.since(w.QUOTA_RESERVED)), ending(None, finished, 0).cause
    return (run.uid, run.start, run.cause) == last


def ending(before: Workload | None, after: Workload | None, now: float) -> RunEnd:
    """Return how a run ended that was open in `before` and is not in `after`."""
    if after is not None and after.finished:
        reason = after.holds_for(w.FINISHED)
        gone = reason == "OwnerNotFound" or (is_deleting(after.obj) and reason not in ("Succeeded", "Failed"))
        return RunEnd(after.since(w.FINISHED), DELETED if gone else reason, False)
    if after is None:
        return RunEnd(now, DELETED, False)
    reason = after.holds_for(w.EVICTED) or (before.holds_for(w.EVICTED) if before else "")
    reason = reason or ("OnHold" if after.on_hold else EVICTED)
    return RunEnd(after.since(w.QUOTA_RESERVED), reason, not after.on_hold)

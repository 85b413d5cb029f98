"""A run is one unbroken hold on quota. A Workload that is evicted and admitted again has several."""

from types import NoneType
from typing import NamedTuple

from kueue.lifecycle import workload as w
from kueue.lifecycle.usage import usage_of
from kueue.lifecycle.workload import Workload
from kueue.objects.meta import is_deleting, make_key

RUNNING = "Running"
DELETED = "Deleted"
EVICTED = "Evicted"  # For a reason that was not seen.

RunId = tuple[str, int]
Identity = tuple[str, int, str]

_TYPES = (*[str] * 7, *[int] * 5, str, bool)
_HELD_TYPES = {(0, str), (1, str), *((place, number) for place in (2, 3, 4) for number in (int, float))}


class Held(NamedTuple):
    flavor: str
    resource: str
    amount: int
    borrowed: int  # The part of the amount that lay above the ClusterQueue's nominal quota at the start.
    mean: float  # Below the amount if finished Pods gave quota back early.


class Run(NamedTuple):
    """The fields, in this order, are version 1 of the stored format."""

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
    limit: int | None = None  # Its declared maximum execution time, in seconds. A line without one ends before it.

    @property
    def is_well_formed(self) -> bool:
        """Of one that was read from a page."""
        return (
            tuple(map(type, self[: len(_TYPES)])) == _TYPES
            and type(self.limit) in (int, NoneType)
            and all(_HELD_TYPES.issuperset(enumerate(map(type, each))) for each in self.held)
        )

    @property
    def id(self) -> RunId:
        """The same while it is on and after it has ended."""
        return self.uid, self.start

    @property
    def identity(self) -> Identity:
        """The same on every replica, whose clocks may differ on the end."""
        return self.uid, self.start, self.cause

    @property
    def queues(self) -> tuple[str, str]:
        """Those whose budgets pay for it."""
        return self.cluster_queue, make_key(self.namespace, self.local_queue)


def short_uid(workload: Workload) -> str:
    return workload.uid[:13]


def begun(workload: Workload) -> Run:
    """As it stands at its start, with nothing borrowed."""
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
        held=tuple(Held(*pair, amount, 0, amount) for pair, amount in usage_of(whole).items()),
        limit=workload.spec.get("maximumExecutionTimeSeconds"),
    )


def ending(before: Workload | None, after: Workload | None, now: float) -> tuple[float, str, bool]:
    """The end, cause and `evicted` of a run that was on in `before` and is not in `after`."""
    if after is not None and after.finished:
        reason = after.holds_for(w.FINISHED)
        gone = reason == "OwnerNotFound" or (is_deleting(after.obj) and reason not in ("Succeeded", "Failed"))
        return after.since(w.FINISHED), DELETED if gone else reason, False
    if after is None:
        return now, DELETED, False
    reason = after.holds_for(w.EVICTED) or (before.holds_for(w.EVICTED) if before else "")
    reason = reason or ("OnHold" if after.on_hold else EVICTED)
    return after.since(w.QUOTA_RESERVED), reason, not after.on_hold

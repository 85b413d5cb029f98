"""The engine's own record of each queue, cohort, tree and reservation.

A record exists while anything names it, with or without a fact, so facts may come in any order.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from sortedcontainers import SortedList

from kueue.scheduler.assignment import Resume
from kueue.scheduler.facts import ClusterQueue, Cohort, LocalQueue, Pair, Reserved, Usage, Waiting
from kueue.scheduler.history import History
from kueue.scheduler.line import Entry, Line, Rank
from kueue.scheduler.quota import Node, Sketch, add_to
from kueue.scheduler.reasons import Drained

VictimOrder = tuple[bool, bool, int, float, str, str]
User = tuple[VictimOrder, Reserved, "Queue"]  # A possible victim.
Scans = tuple[tuple[str, Resume], ...]  # The heads of a cycle, and where their flavor scans start.


class Tally:
    """The reservations of one queue."""

    __slots__ = ("admitted", "admitted_count", "count", "reserved")

    def __init__(self) -> None:
        self.count = 0
        self.admitted_count = 0
        self.reserved: dict[Pair, int] = {}
        self.admitted: dict[Pair, int] = {}

    def add(self, fact: Reserved, sign: int) -> None:
        self.count += sign
        add_to(self.reserved, fact.usage, sign)
        if fact.admitted:
            self.admitted_count += sign
            add_to(self.admitted, fact.usage, sign)


class Local:
    """A LocalQueue."""

    def __init__(self, key: str) -> None:
        self.key = key
        self.namespace = key.partition("/")[0]
        self.fact: LocalQueue | None = None
        self.queue: Queue | None = None  # Where its Workloads wait. None while it is missing or stopped.
        self.selected = False  # Whether that queue selects its namespace.
        self.order: SortedList[Rank] = SortedList()
        self.requests: dict[str, int] = {}  # Of its Workloads that are in a line.
        self.tally = Tally()
        self.history = History()
        self.usage = 0.0

    def count_requests(self, entry: Entry, sign: int) -> None:
        for resource, amount in entry.shape.total:
            self.requests[resource] = self.requests.get(resource, 0) + sign * amount


@dataclass(slots=True, eq=False)
class Running:
    """A Workload that holds quota."""

    fact: Reserved
    struck_by: str | None = None  # The key of the Workload that is preempting it.


class Queue(Node):
    """A ClusterQueue."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.exists = False
        self.spec = ClusterQueue(name, active=False)
        self.group_of: dict[str, int] = {}  # Resource -> index of its resource group.
        self.usage_based = False
        self.preempts_by_age = False
        self.tree = Tree(self)
        self.line = Line()
        self.locals: set[str] = set()
        self.running: dict[str, Running] = {}
        self.priorities: Counter[int] = Counter()  # Of the running.
        self.users: dict[tuple[Pair, ...], list[User]] = {}  # Sorted, for the pairs in which victims were sought.
        self.tally = Tally()
        self.attempts = 0
        self.generation = 0  # Rises with each change to what it runs, and any other that may have made room.
        self.timed = False  # Whether its lanes tell time limits apart.
        self.reservation: Reservation | None = None

    @property
    def active(self) -> bool:
        return self.spec.active and self.tree.sound


class Branch(Node):
    """A cohort."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.exists = False
        self.spec = Cohort(name)
        self.queues: dict[str, Queue] = {}
        self.branches: dict[str, Branch] = {}
        self.tree = Tree(self)

    def __getstate__(self) -> None:
        """The forest pickles its cohorts' contents one by one, or a long chain of them would overflow the stack."""


@dataclass(frozen=True, slots=True)
class Reservation:
    """When a backfill queue's head is to start, and on what."""

    fact: Waiting
    queue: Queue
    usage: Usage
    at: float  # Unless it is firm, only the earliest time at which it might.
    firm: bool  # Only a firm one is a promise, and binds other queues.
    borrows: bool = False
    placed_in: frozenset[str] = frozenset()  # Flavors in which it needs particular nodes, so that nothing is spare.
    awaits: tuple[tuple[Queue, str], ...] = ()  # Work with no limit, which must end first whatever else does.
    budget_may_run_out: bool = False  # Running work could use up its budget before `at`, so it is not firm.

    @property
    def start(self) -> float | None:
        return self.at if self.firm else None

    @property
    def until(self) -> float:
        return math.inf if self.fact.time_limit is None else self.at + self.fact.time_limit


@dataclass(frozen=True, slots=True)
class Closure:
    """A drain, as it bears on one tree."""

    drained: Drained
    evicts: bool
    node: Node | None  # None for a flavor.


@dataclass(slots=True, eq=False)
class Horizon:
    at: float
    usage: Sketch
    cause: Reservation | Closure

    def is_outlasted_by(self, ends_by: float | None) -> bool:
        return ends_by is None or ends_by > self.at


@dataclass(slots=True, eq=False)
class Hold:
    """Quota kept for a preemptor."""

    entry: Entry
    queue: Queue
    usage: Usage
    counts: Sequence[int]  # The size of each pod set for which it preempted.
    victims: frozenset[str]
    until: float
    bound_someone: bool = False


@dataclass(slots=True, eq=False)
class Promise:
    """When a preemptor's victims will have lost their protection."""

    entry: Entry
    queue: Queue
    at: float
    rung: bool = False
    bound_someone: bool = False


class Wake(IntEnum):
    NONE = 0
    AFTER_VICTIMS = 1  # Once the other victims have released their quota too.
    PROMPT = 2


class Tree:
    """The queues that share quota. It is made anew whenever one of them, or of its cohorts, changes."""

    def __init__(self, root: Node, cycle: tuple[str, ...] = (), too_deep: bool = False, broken: bool = False) -> None:
        self.root = root
        self.cycle = cycle
        self.too_deep = too_deep
        self.broken = broken  # The engine failed to build it.
        self.sound = not (cycle or too_deep or broken)  # Otherwise each node stands alone, and admits nothing.
        self.name = (root.name, isinstance(root, Queue))
        self.retired = False
        self.queues: list[Queue] = []
        self.cohorts: list[Branch] = []
        self.contenders: dict[str, Queue] = {}  # At least those that have a head.
        self.evicted: dict[str, Running] = {}
        self.holds: dict[str, Hold] = {}  # By holder, oldest first.
        self.promises: dict[str, Promise] = {}  # By preemptor.
        self.expired: set[str] = set()  # Holders whose time ran out.
        self.displaced: set[str] = set()  # Holders whose holds have woken the parked since the last stir.
        self.strikes: dict[str, Counter[str]] = {}  # How often each Workload has preempted each other one, by key.
        self.outranked: dict[str, str] = {}  # The last cycle's losers, and to whom they lost.
        self.seen: set[Scans] = set()  # Where the scans have stood since the last change.
        self.stirs = 0  # Tells a paused turn whether facts have come.
        self.set_back_at: float | None = None  # Since when facts that come in its pauses have kept work undone.
        self.wake = Wake.NONE
        self.wake_by: float | None = None
        self.half_scanned: list[tuple[Entry, Queue]] = []  # Parked by a scan that skipped flavors.
        self.rescan_at: float | None = None
        self.echo = False  # A queue in a nested cohort changed: wake once more when all else is done.
        self.backfillers: list[Queue] = []
        self.drains: list[Closure] = []  # The earliest first.
        self.timed = False  # Whether it has either.
        self.horizons: list[Horizon] | None = None  # None when they must be worked out again.
        self.cleared_for: float | None = None  # The latest deadline for which all that must go is evicted.
        self.idlers: dict[str, Queue] = {}  # At least those that have idle-only work.

    @property
    def needs_rest(self) -> bool:
        """Whether it has work that is done only at rest."""
        return bool(self.backfillers or self.idlers or self.promises)

    def forget_future(self) -> None:
        self.horizons = self.cleared_for = None

    def want_wake(self, wake: Wake = Wake.PROMPT) -> None:
        if wake > self.wake:
            self.wake = wake

    def promise(self, entry: Entry, queue: Queue, at: float) -> None:
        key = entry.fact.key
        if key not in self.promises or self.promises[key].at != at:
            self.end_promise(key)
            self.promises[key] = Promise(entry, queue, at)

    def end_promise(self, key: str) -> None:
        promise = self.promises.pop(key, None)
        if promise is not None and promise.bound_someone:
            self.want_wake()

    def end_hold(self, key: str, wake: Wake = Wake.PROMPT) -> None:
        hold = self.holds.pop(key, None)
        if hold is not None and hold.bound_someone:
            self.want_wake(wake)

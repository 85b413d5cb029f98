"""This module runs one seed: users act while faults are injected, the cluster comes to rest, and the manager restarts.

The auditor checks the invariants throughout, and checks that the restart changes nothing.
"""

import asyncio
import hashlib
import logging
import random
import time
import traceback
from collections import Counter
from dataclasses import dataclass, field, replace
from unittest import mock

import orjson

from kueue.audit import KINDS, Auditor, ByTime, Violation
from kueue.audit.pods import MAY_CHARGE_SECONDS
from kueue.controllers.accounting.budgets import RECOUNT_SECONDS
from kueue.objects import key_of
from kueue.objects.meta import is_deleting
from kueue.objects.patches import merge_diff
from kueue.objects.times import parse_time
from tests.simulation import clock
from tests.simulation.disruptions import disrupt
from tests.simulation.neighbours import start_neighbours
from tests.simulation.network import LATEST_LANDING, FaultRates, Link
from tests.simulation.replica import Replica, trimmed
from tests.simulation.store import Event, Store
from tests.simulation.users import Users

ACTIVE_SECONDS = 20
LAG_SECONDS = 10  # This allows for a stalled watch, followed by a write that fails several times.
QUIET_SECONDS = 12  # A refused admission is tried again after ten.
MOST_SECONDS_TO_SETTLE = 900  # Each Pod on a dead node may hold up the next eviction for two minutes.


@dataclass
class SeedOutcome:
    violations: list = field(default_factory=list)
    log: list = field(default_factory=list)  # This holds each change and each fault, with its time.
    tally: Counter = field(default_factory=Counter)

    def digest(self):
        return hashlib.sha256(orjson.dumps(self.log, default=tuple)).hexdigest()

    def trace(self):
        """Yield each change as the patch that would make it."""
        last = {}
        for at, what in self.log:
            if isinstance(what, Event):
                subject = f"{what.obj['kind']} {key_of(what.obj)}"
                patch, last[subject] = merge_diff(last.get(subject, {}), what.obj), what.obj
                what = f"{what.change} {subject} {orjson.dumps(patch).decode()}"
            yield f"{at:8.3f} {what}"


def play(seed, **fault_rates):
    """Run a seed, and return its outcome. `fault_rates` override what the seed would choose."""
    outcome = SeedOutcome()
    logger = logging.getLogger("kueue")
    with (
        trimmed(),
        mock.patch.multiple(logger, handlers=[_Exceptions(outcome)], propagate=False),
        mock.patch("kueue.kube.informer.watch.random", jitter := random.Random(seed)),
        mock.patch("kueue.kube.informer.informer.random", jitter),
    ):
        try:
            clock.run(World(seed, outcome, fault_rates).run())
        except Exception:
            outcome.violations.append(Violation("faults", "the manager", f"died: {traceback.format_exc()}"))
    return outcome


class World:
    def __init__(self, seed, outcome, fault_rates):
        self._outcome = outcome
        self._chance = chance = random.Random(f"network {seed}")
        chosen = FaultRates(chance.choice((0.1, 0.3, 0.5)), chance.choice((0.1, 0.3)), chance.choice((0, 0, 0.05)))
        self._fault_rates = replace(chosen, **fault_rates)
        self._fair = chance.random() < 0.25
        self._seed = seed
        self._store = Store()
        self._auditor = Auditor(lag=LAG_SECONDS, order=ByTime(skew=0))
        self._last_change = 0.0
        self._leader = None

    async def run(self):
        for resource in KINDS:
            self._auditor.relist(resource, [], 0)
        self._store.listeners.append(self._hear)
        start_neighbours(self._store, random.Random(f"neighbours {self._seed}"))
        stopping = random.Random(f"stopping {self._seed}")
        users = Users(self._store, random.Random(f"users {self._seed}"), stopping, fair=self._fair)
        users.set_up()
        async with asyncio.TaskGroup() as tasks:
            managers = tasks.create_task(self._keep_a_manager())
            await asyncio.gather(users.act(ACTIVE_SECONDS), disrupt(self._store, stopping, ACTIVE_SECONDS, self._note))
            await asyncio.sleep(2)
            self._fault_rates.write = self._fault_rates.watch = self._fault_rates.crash = 0
            found = await self._settle(QUIET_SECONDS + RECOUNT_SECONDS * users.have_budgets)
            if not found and self._chance.random() < self._fault_rates.restart:
                found = await self._restart()
            managers.cancel()
        self._outcome.violations += [*self._auditor.ever(), *found]
        self._outcome.tally.update(admissions=self._auditor.admissions, evictions=self._auditor.evictions)

    async def _keep_a_manager(self):
        """A successor reads at once, and leads when the Lease says that the last one's writes can no longer land."""
        standby_seconds = 0
        while True:
            self._leader = Replica(Link(self._store, self._chance, self._fault_rates, self._note), fair=self._fair)
            await self._leader.run(standby_seconds)
            standby_seconds = LATEST_LANDING + 0.1

    async def _settle(self, quiet):
        """A budget is spent from the decision on, until a recount finds that the admission was written later."""
        began, found = time.monotonic(), []
        while time.monotonic() - began < MOST_SECONDS_TO_SETTLE:
            if (left := max(began, self._last_change, self._last_charge_ends()) + quiet - time.monotonic()) > 0:
                await asyncio.sleep(left + 0.001)
            elif found := self._auditor.at_rest(time.time(), self._leader.scrape()):
                await asyncio.sleep(QUIET_SECONDS)
            else:
                return []
        return found or [
            Violation("rest", "the cluster", f"still changes {MOST_SECONDS_TO_SETTLE}s after the last input")
        ]

    def _last_charge_ends(self):
        """Return the time on the loop's clock after which no Pod that is terminating now may still be charged."""
        deleted = filter(is_deleting, self._store.objects["Pod"].values())
        ends = (parse_time(pod["metadata"]["deletionTimestamp"]) + MAY_CHARGE_SECONDS for pod in deleted)
        return max(ends, default=0) - clock.EPOCH

    async def _restart(self):
        since = time.time()
        self._note("restart", "")
        self._leader.link.cut.set()
        await asyncio.sleep(4)
        return self._auditor.unprompted(since, "restart") or self._auditor.at_rest(time.time(), self._leader.scrape())

    def _hear(self, event):
        self._last_change = now = time.monotonic()
        self._outcome.log.append((now, event))
        if any(event.obj["kind"] == resource.kind for resource in KINDS):
            self._auditor.observe(event.obj, time.time(), deleted=event.change == "DELETED")

    def _note(self, fault, subject):
        self._outcome.tally[fault] += 1
        self._outcome.log.append((time.monotonic(), f"    ! {fault}: {subject}"))


class _Exceptions(logging.Handler):
    """The manager logs a fault of its own and goes on."""

    def __init__(self, outcome):
        super().__init__(logging.ERROR)
        self._outcome = outcome

    def emit(self, record):
        if record.exc_info:
            self._outcome.violations.append(Violation("faults", "the manager", f"logged: {self.format(record)}"))

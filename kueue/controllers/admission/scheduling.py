"""Running the engine when the picture changes, and writing what it decides."""

import asyncio
import logging
import time
from collections.abc import Callable
from http import HTTPStatus

from kueue.api.resources import WORKLOADS
from kueue.controllers.runtime.context import Context
from kueue.kube.client.errors import ApiError, Conflict, NotFound, Undecided
from kueue.kube.runtime.tasks import wait_for_event
from kueue.lifecycle.actions import Write
from kueue.objects import dig
from kueue.scheduler import Admit, ChangedQueues, Evict, Preempt, ScheduleResult
from kueue.state import decision_writes, preemption_loops
from kueue.state.assumed import UnwrittenAdmission

CYCLES_PER_PASS = 16
MAX_UNWRITTEN = 64  # Further admissions wait, so that work which arrives meanwhile can still go ahead of them.
RETRY_REFUSED_SECONDS = 10.0
MOST_SERVER_ERRORS = 10
DOUBT_SECONDS = 60.0  # The API server gives up on a request sooner than this.
_MAY_LOOP = "may be in a circle"

log = logging.getLogger(__name__)


class SchedulingController:
    def __init__(self, context: Context) -> None:
        self.on_plan: list[Callable[[ScheduleResult, float], None]] = []  # Told each pass's plan and its seconds.
        self.on_statistics: list[Callable[[ChangedQueues], None]] = []
        self._context = context
        self._state = context.state
        self._decisions = context.urgent_queue("admission", self._write, WORKLOADS)
        self._workloads = context.informers[WORKLOADS]
        self._workloads.add_index(_MAY_LOOP, lambda workload: [_MAY_LOOP] * preemption_loops.may_be_in_a_loop(workload))
        context.while_leading(self._run)

    async def _run(self) -> None:
        changed, engine = self._context.state_changed, self._state.engine
        wake_at: float | None = None
        self._state.budgets.mark_all_uncounted()  # Only the engine that decides follows the clock.
        preemption_loops.recall(self._state, self._workloads.by_index(_MAY_LOOP, _MAY_LOOP))
        while True:
            changed.clear()
            room = MAX_UNWRITTEN - len(self._state.assumed.admissions)
            if room > 0 and (engine.has_work or (wake_at is not None and time.time() >= wake_at)):
                plan = self._pass(room)
                wake_at = plan.wake_at
                if plan.more:
                    changed.set()
            changed_queues = engine.queues.take_changed()
            for listener in self.on_statistics:
                listener(changed_queues)
            await asyncio.sleep(0)
            await wait_for_event(changed, None if wake_at is None or room <= 0 else wake_at - time.time())

    def _pass(self, room: int) -> ScheduleResult:
        began = time.perf_counter()
        plan = self._state.decide(time.time(), CYCLES_PER_PASS, room, _log_fault)
        took = time.perf_counter() - began
        for decision in plan.decisions:
            if isinstance(decision, Admit | Evict):
                self._decisions.add(decision.key)
            elif isinstance(decision, Preempt):
                for victim in decision.victims:
                    self._decisions.add(victim.key)
        for listener in self.on_plan:
            listener(plan, took)
        return plan

    async def _write(self, key: str) -> None:
        state = self._state
        if (admission := state.assumed.admissions.get(key)) is not None:
            await self._reserve(key, admission, decision_writes.reservation(state, admission.decision, time.time()))
        if key in state.assumed.preemptions and key not in state.assumed.admissions:
            now = time.time()
            await self._context.writer.perform(decision_writes.preemption(state, key, now), now)

    async def _reserve(self, key: str, admission: UnwrittenAdmission, write: Write | None) -> None:
        if write is None or admission.refusal is not None:
            await self._undo(key, admission)
            return
        try:
            await self._context.writer.send(write)
            return
        except Conflict:
            raise  # The Workload has changed. If the watch shows that it no longer asks the same, the ledger lets go.
        except NotFound:
            self._decisions.add_after(key, 1)  # By then the watch will have told of the deletion.
            return
        except Undecided as fault:
            admission.doubtful_since = time.monotonic()
            self._notify_failure(key)
            admission.server_errors += fault.code == HTTPStatus.INTERNAL_SERVER_ERROR
            # An object that is too large for etcd, say, fails like this for ever.
            if admission.server_errors < MOST_SERVER_ERRORS:
                raise
            admission.refusal = str(fault)
        except ApiError as refusal:
            admission.refusal = str(refusal)
        log.warning("An admission was refused", extra={"key": key, "error": admission.refusal})
        await self._undo(key, admission)

    async def _undo(self, key: str, admission: UnwrittenAdmission) -> None:
        if admission.doubtful_since is not None and await self._may_have_landed(key, admission.doubtful_since):
            self._decisions.add_after(key, 1)
        elif self._state.assumed.admissions.get(key) is admission:
            why = admission.refusal or "what it was to be admitted on has changed"
            self._state.roll_back(key, f"its admission could not be written: {why}")
            self._context.state_changed.set()
            self._context.refresh_workload_after(key, RETRY_REFUSED_SECONDS if admission.refusal else 0)
            self._notify_failure(key)

    def _notify_failure(self, key: str) -> None:
        for listener in self._context.on_admission_failed:
            listener(key)

    async def _may_have_landed(self, key: str, sent: float) -> bool:
        """The watch may lag, so only the API server can say that a write with no verdict came to nothing."""
        if time.monotonic() - sent < DOUBT_SECONDS:
            return True
        stored = await self._context.client.find(WORKLOADS, key)
        version: str | None = dig(stored, "metadata", "resourceVersion")
        return version != self._context.informers[WORKLOADS].version_of(key)


def _log_fault(subject: str, fault: Exception) -> None:
    """A restart would meet the same objects and fail again, with every queue and webhook down meanwhile."""
    log.error("The scheduler failed, and goes on with the rest", exc_info=fault, extra={"key": subject})

"""This module checks that at no moment did a Workload have more Pods than it was charged for.

It records when each Pod could use a node and when each Workload was charged, and compares the two afterwards. So the
verdict does not depend on which of the two watches is ahead.

A job's controller may replace a Pod that is still stopping, and no manager can always prevent that. The queue is then
charged a surplus, which is checked at rest. So a stopping Pod counts here only where a charge shrinks or is missing.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kueue.api import names
from kueue.audit import model
from kueue.audit.model import ManagerSettings, Violation
from kueue.audit.order import Interval, Order
from kueue.audit.pods import MUST_CHARGE_SECONDS, PodSetKey, first_slice_key, occupies_until, pod_set_of
from kueue.objects import Json, controller_of, key_of, labels_of
from kueue.objects.meta import is_deleting

WasStopped = Callable[[Json, float], bool]
"""Given a reference to a job and a position, it returns True if the job is known not to have been running there."""


@dataclass(slots=True)
class _PodLifetime:
    key: str
    controller: Json | None
    interval: Interval
    deadline: float = math.inf  # After this time the Pod may be taken for one on a dead node.
    replaceable_from: float = math.inf  # From this position it is stopping, and its controller may replace it.


class _Charge(NamedTuple):
    interval: Interval
    pods: Counter[str]  # The key is the pod set's name.


class PodHistory:
    def __init__(self, settings: ManagerSettings) -> None:
        self._settings = settings
        self._lifetimes: defaultdict[PodSetKey, list[_PodLifetime]] = defaultdict(list)
        self._charges: defaultdict[str, list[_Charge]] = defaultdict(list)
        # These two hold what has not ended yet, by the UID of the Pod or the Workload.
        self._open_lifetimes: dict[str, _PodLifetime] = {}
        self._open_charges: dict[str, _Charge] = {}
        self._unseen: list[Interval] = []

    def follow_pod(self, pod: Json, when: Interval, *, exists: bool) -> None:
        """Where the moment of a change is uncertain, the Pod's life is taken to be as short as it can have been."""
        uid, until = pod["metadata"]["uid"], occupies_until(pod) if exists else -math.inf
        if until == -math.inf:
            if ended := self._open_lifetimes.pop(uid, None):
                ended.interval.end = when.start
        elif pod_set := pod_set_of(pod):
            if uid not in self._open_lifetimes:
                self._open_lifetimes[uid] = _PodLifetime(key_of(pod), controller_of(pod), when.between(when.end))
                self._lifetimes[pod_set].append(self._open_lifetimes[uid])
            lifetime = self._open_lifetimes[uid]
            lifetime.deadline = until + MUST_CHARGE_SECONDS
            # The replacement of a Pod that is queued itself starts only when the manager lifts its gate.
            if is_deleting(pod) and names.MANAGED not in labels_of(pod):
                lifetime.replaceable_from = min(lifetime.replaceable_from, when.start)

    def follow_workload(self, workload: Json, when: Interval, *, exists: bool) -> None:
        """Where the moment of a change is uncertain, the charge is taken to be as long as it can have been."""
        uid, pods = workload["metadata"]["uid"], model.charged_pods(workload, self._settings) if exists else Counter()
        if uid in self._open_charges and self._open_charges[uid].pods != pods:
            self._open_charges.pop(uid).interval.end = when.end
        if pods and uid not in self._open_charges:
            self._open_charges[uid] = _Charge(when.between(when.start), pods)
            self._charges[first_slice_key(workload, workload["metadata"]["name"])].append(self._open_charges[uid])

    def miss_workloads(self, when: Interval) -> None:
        """Any Workload may have been charged during a gap of the watch."""
        self._unseen.append(when)

    def violations(self, order: Order, watermark: float, was_stopped: WasStopped) -> Iterator[Violation]:
        """Report the first moment at which each pod set had too many Pods."""
        for key, all_lifetimes in self._lifetimes.items():
            # A job's controller may create a Pod before it hears that the job was stopped. No manager can foresee
            # that Pod, so it counts only if it is still there at rest.
            lifetimes = [
                lifetime
                for lifetime in all_lifetimes
                if not (lifetime.controller and was_stopped(lifetime.controller, lifetime.interval.start))
            ]
            for position in self._critical_positions(key, lifetimes, order.skew):
                if position <= watermark and (found := self._violation_at(position, key, lifetimes, order)):
                    yield found
                    break

    def _critical_positions(self, key: PodSetKey, lifetimes: list[_PodLifetime], skew: float) -> list[float]:
        """An excess can begin only where a Pod appears, or where a charge or a gap of the watch ends."""
        covers = [*(charge.interval for charge in self._charges[key.workload]), *self._unseen]
        return sorted({*(lifetime.interval.start for lifetime in lifetimes), *(cover.end + skew for cover in covers)})

    def _violation_at(
        self, position: float, key: PodSetKey, lifetimes: list[_PodLifetime], order: Order
    ) -> Violation | None:
        def covers(interval: Interval) -> bool:
            return interval.start - order.skew <= position < interval.end + order.skew

        present = [
            lifetime
            for lifetime in lifetimes
            if lifetime.interval.start <= position < lifetime.interval.end
            and order.time_of(position) < lifetime.deadline
        ]
        charges = (charge.pods[key.pod_set] for charge in self._charges[key.workload] if covers(charge.interval))
        charged = max(charges, default=0)
        has_shrunk = any(
            charge.interval.end + order.skew == position and charge.pods[key.pod_set] > charged
            for charge in self._charges[key.workload]
        )
        if charged and not has_shrunk:
            present = [lifetime for lifetime in present if position < lifetime.replaceable_from]
        if len(present) <= charged or any(map(covers, self._unseen)):
            return None
        charge = f"was charged for {charged} Pods {order.describe(position)}"
        count = f"had {len(present)} of {key.pod_set} running or stopping, such as {present[-1].key}"
        return Violation("pods", f"Workload {key.workload}", f"{charge}, and {count}")

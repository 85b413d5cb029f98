"""Admission fair sharing: what a LocalQueue has used lately, in whole units."""

from collections import defaultdict
from collections.abc import Mapping

from kueue.quantity import in_units
from kueue.scheduler.facts import AdmissionFairSharing, Consumed, Usage

Units = dict[str, float]


def decay(elapsed: float, half_life: float) -> float:
    """The weight of the last `elapsed` seconds against all that came before."""
    return 1 - float(0.5 ** (max(0.0, elapsed) / half_life)) if half_life else 0.0


class History:
    def __init__(self) -> None:
        self.consumed: Consumed | None = None
        self._penalties: dict[str, Units] = {}  # Of Workloads that are reserved and not yet admitted.
        self._unmerged: Units = {}  # Those, and the penalties of the ones admitted since the last sample.

    def restore(self, consumed: Consumed | None) -> None:
        if consumed is not None and (self.consumed is None or consumed.at > self.consumed.at):
            self.consumed = consumed

    def penalise(self, key: str, usage: Usage, settings: AdmissionFairSharing) -> None:
        penalty = self._penalties[key] = _units(usage, decay(settings.sampling_interval, settings.half_life))
        self._unmerged = _sum((1, self._unmerged), (1, penalty))

    def confirm(self, key: str) -> None:
        self._penalties.pop(key, None)

    def withdraw(self, key: str) -> bool:
        penalty = self._penalties.pop(key, None)
        if penalty is not None:
            self._unmerged = _sum((1, self._unmerged), (-1, penalty))
        return penalty is not None

    def sample(self, admitted: Usage, now: float, settings: AdmissionFairSharing) -> Consumed:
        before = self.consumed or Consumed({}, now)
        weight = decay(now - before.at, settings.half_life)
        outstanding = _sum(*((1, penalty) for penalty in self._penalties.values()))
        blend = _sum(
            (1 - weight, dict(before.resources)), (1, _units(admitted, weight)), (1, self._unmerged), (-1, outstanding)
        )
        self._unmerged = outstanding
        self.consumed = Consumed(blend if settings.half_life else {}, max(now, before.at))
        return self.consumed

    def figure(self, weight: float, settings: AdmissionFairSharing, quota: Mapping[str, int]) -> float:
        """Return the usage that LocalQueues are ranked by. `quota` is the ClusterQueue's, by resource."""
        if not weight:
            return float("inf")
        total = _sum((1, dict(self.consumed.resources) if self.consumed else {}), (1, self._unmerged))
        if settings.resource_weights:
            return sum(settings.resource_weights.get(name, 1.0) * total[name] for name in sorted(total)) / weight
        # Bytes would swamp cores and devices in a plain sum, so the dominant share of the quota decides.
        shares = (used / in_units(name, quota[name]) for name, used in total.items() if quota.get(name))
        return max(shares, default=0.0) / weight


def _units(usage: Usage, factor: float) -> Units:
    units: Units = defaultdict(float)
    for (_, resource), amount in usage.items():
        units[resource] += factor * (amount / 1000 if resource == "cpu" else amount)
    return units


def _sum(*terms: tuple[float, Units]) -> Units:
    total: Units = defaultdict(float)
    for factor, units in terms:
        for resource, amount in units.items():
            total[resource] += factor * amount
    return {resource: max(0.0, amount) for resource, amount in total.items()}

"""Reading where a Workload's Pods belong."""

from dataclasses import dataclass

from kueue.api import names
from kueue.api.topology import decode
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, annotations_of, dig, labels_of, make_key

Values = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Spread:
    """One pod set's topology assignment."""

    pod_set: Json
    levels: Values
    domains: dict[Values, int]  # Pods by label values, in the order of their ranks.

    @property
    def name(self) -> str:
        return str(self.pod_set["name"])

    @property
    def hosts(self) -> list[str]:
        return [values[-1] for values in self.domains] if self.levels[-1] == names.HOSTNAME else []

    def domain_of(self, pod: Json) -> Values:
        selector = dig(pod, "spec", "nodeSelector") or {}
        return tuple(selector.get(level, "") for level in self.levels)


def spreads(workload: Workload) -> list[Spread]:
    """One that cannot be read counts as absent."""
    found = []
    for assignment in (workload.admission or {}).get("podSetAssignments") or ():
        if placed := assignment.get("topologyAssignment"):
            try:
                pod_set = next(each for each in workload.pod_sets if each["name"] == assignment["name"])
                found.append(Spread(pod_set, tuple(placed["levels"]), dict(decode(placed))))
            except (StopIteration, ValueError, KeyError):
                continue
    return found


def awaits_placement(workload: Workload) -> bool:
    return any(
        each.get("delayedTopologyRequest") == "Pending" and not each.get("topologyAssignment")
        for each in (workload.admission or {}).get("podSetAssignments") or ()
    )


def check_updates(workload: Workload, pod_set: str) -> list[Json]:
    updates = (update for check in workload.checks_in("Ready") for update in check.get("podSetUpdates") or ())
    return [update for update in updates if update["name"] == pod_set]


def placing_workload(pod: Json) -> str | None:
    """The key of the Workload whose topology assignment accounts for this Pod."""
    annotations = annotations_of(pod)
    if names.POD_SET not in labels_of(pod) or annotations.keys().isdisjoint(names.TOPOLOGY_REQUESTS):
        return None
    name = annotations.get(names.WORKLOAD)
    return make_key(pod["metadata"]["namespace"], name) if name else None

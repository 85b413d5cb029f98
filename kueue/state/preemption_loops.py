"""This module lets a new leader find, in the stored Workloads, the preemption loops that an earlier one stopped."""

from collections.abc import Iterable

from kueue.lifecycle.stored_messages import last_preemptor_of
from kueue.lifecycle.workload import BY_PREEMPTION
from kueue.objects import Json, dig
from kueue.scheduler import TURNS_OVER_NOMINAL
from kueue.state.cluster import ClusterState


def may_be_in_a_loop(workload: Json) -> bool:
    return _preemptions(workload) >= TURNS_OVER_NOMINAL


def recall(state: ClusterState, suspects: Iterable[str]) -> None:
    """Tell the engine of each stopped loop. One leaves a suspect running, and its last preemptor waiting."""
    found = {each.uid: each for each in filter(None, map(state.workload, suspects)) if not each.finished}
    for victim in found.values():
        rival = found.get(last_preemptor_of(victim).uid or "")
        if rival is not None and not rival.reserved:
            state.engine.recall_preemptions(victim.key, rival.key, _preemptions(victim.obj))


def _preemptions(workload: Json) -> int:
    evictions = dig(workload, "status", "schedulingStats", "evictions") or ()
    return sum(each["count"] for each in evictions if each["reason"] == BY_PREEMPTION)

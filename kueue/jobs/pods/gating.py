"""Starting and stopping one Pod."""

from collections.abc import Mapping

from kueue.api import names
from kueue.jobs import placement
from kueue.jobs.pods import pod as p
from kueue.lifecycle.actions import Delete, EditStatus, Event
from kueue.lifecycle.gates import Lift, drop_gate, lift
from kueue.lifecycle.settings import Settings
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, dig
from kueue.objects.conditions import find_condition, set_condition
from kueue.objects.patches import clone


def start(pod: Json, workload: Workload, pod_set: str, flavors: Mapping[str, Json], settings: Settings) -> Lift:
    """One write, as a Pod's node selector is frozen with its last gate. Raises PlacementConflict."""
    placed = clone(pod)
    placement.place(placed, workload, pod_set, flavors, settings)
    if not dig(workload.assignments, pod_set, "topologyAssignment"):
        drop_gate(placed, names.TOPOLOGY_GATE)
    if p.has_parent(pod) and workload.queue_name:
        # The parent may have moved to another queue since it made this Pod.
        placed["metadata"]["labels"][names.QUEUE_NAME] = workload.queue_name
    event = Event(pod, "Started", f"Admitted by clusterQueue {workload.cluster_queue}")
    return lift(pod, names.ADMISSION_GATE, workload, placed, event)


def stop(pod: Json, reason: str, message: str, now: float) -> EditStatus | Delete:
    """Only deletion stops a Pod. A condition first tells its controller why."""
    if p.was_stopped(pod):
        return delete(pod)
    marked = clone(pod)
    set_condition(marked, p.TERMINATION_TARGET, True, reason, message, now)
    return EditStatus(pod, marked)


def delete(pod: Json) -> Delete:
    why = (find_condition(pod, p.TERMINATION_TARGET) or {}).get("message", "")
    return Delete(pod, (Event(pod, "Stopped", why),))

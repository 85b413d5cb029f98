"""These tests check that a new leader learns from the stored Workloads which preemption loops had been stopped."""

from kueue.state import preemption_loops
from tests.support.builders import cluster_queue, cohort, flavor, local_queue, workload
from tests.support.states import NOON, FedClusterState

FAIR_SHARING = "fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}"
PREEMPTS = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
# Each job is named for its queue and its CPUs, and has this priority.
JOBS = {"a1": 78, "a6": 84, "a2": 27, "a3": 25, "b6": 15}


def new_leader():
    state = FedClusterState(FAIR_SHARING)
    state.put(flavor("f"), cohort("all", {"f": {"cpu": 4}}))
    for name, cpu, weight in (("a", 0, "1"), ("b", 4, "500m")):
        spec = {"cohortName": "all", "preemption": PREEMPTS, "fairSharing": {"weight": weight}}
        state.put(cluster_queue(name, {"f": {"cpu": cpu}}, **spec), local_queue(name, name))
    return state


def test_a_restart_does_not_set_off_a_preemption_loop_that_had_been_stopped():
    first = new_leader()
    for name, priority in JOBS.items():
        first.put(workload(name, name[0], cpu=int(name[1]), priority=priority))
        first.schedule()
    stored = {f"team/{name}": first.workload(f"team/{name}").obj for name in JOBS}
    forgetful, successor = new_leader(), new_leader()
    for state in (forgetful, successor):
        state.put(*stored.values())
    preemption_loops.recall(successor, [key for key, obj in stored.items() if preemption_loops.may_be_in_a_loop(obj)])
    assert forgetful.schedule(NOON + 60) != ([], [])
    assert successor.schedule(NOON + 60) == ([], [])

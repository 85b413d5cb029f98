"""This module reads the histories that were recorded from Kueue. histories/README.md describes their format."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

HISTORIES = Path(__file__).parents[1] / "histories"


@dataclass(frozen=True)
class Submit:
    name: str
    queue: str  # Both the LocalQueue and the ClusterQueue.
    priority: int
    count: int
    requests: dict  # Of one Pod.
    min_count: int | None


@dataclass(frozen=True)
class Outcome:
    running: dict  # Workload -> (flavor, count)
    preempted: list  # (Workload, reason), sorted


@dataclass(frozen=True)
class Step:
    submit: Submit | None
    finish: str | None
    then: Outcome | None


@dataclass(frozen=True)
class History:
    id: str
    fair: bool  # Played with fair sharing and both strategies.
    flavors: list
    cohorts: dict  # Name -> v1beta2 spec
    cluster_queues: dict
    steps: list


# The steps that differ on purpose. In each of the histories, the same Workloads run again a step later at most.
DIFFERENT = {
    # Kueue evicts w4 only to bring its queue within its quota. It then borrows, and starts again at once.
    ("classic-201", 14): lambda then: replace(then, preempted=[("w5", "InCohortReclamation")]),
    # Kueue keeps w7 from its own queue's nominal quota for as long as another queue's head cannot start, which here is
    # until the next step. We let it take the place of w2 at once.
    ("fair-203", 13): lambda then: Outcome(
        {name: placed for name, placed in then.running.items() if name != "w2"} | {"w7": ("spot", 1)},
        [("w2", "InClusterQueue"), *then.preempted],
    ),
    ("fair-203", 14): lambda then: replace(then, preempted=[]),
}


def expected(history, number):
    """Return how a step must end: as it did in Kueue, unless we differ on purpose."""
    then = history.steps[number].then
    change = DIFFERENT.get((history.id, number))
    return change(then) if change else then


def recorded(kind="*"):
    """Return the histories of `classic` or `fair`, or both."""
    lines = [line for path in sorted(HISTORIES.glob(f"{kind}.jsonl")) for line in path.read_text().splitlines()]
    return [parse(json.loads(line)) for line in lines if line.strip()]


def endless():
    """Return the history after whose last step Kueue preempts in a loop."""
    return parse(json.loads((HISTORIES / "endless.json").read_text()))


def parse(raw):
    steps = [_step(step) for step in raw["steps"]]
    return History(raw["id"], raw["id"].startswith("fair"), raw["flavors"], raw["cohorts"], raw["clusterQueues"], steps)


def _step(raw):
    submit = then = None
    if new := raw.get("submit"):
        submit = Submit(new["name"], new["queue"], new["priority"], new["count"], new["requests"], new.get("minCount"))
    if result := raw.get("then"):
        running = {name: tuple(placed) for name, placed in result["running"].items()}
        then = Outcome(running, [tuple(each) for each in result["preempted"]])
    return Step(submit, raw.get("finish"), then)

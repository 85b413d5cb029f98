"""This module runs the files in scenarios/, whose README gives the format."""

from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from kueue.scheduler import Engine, render
from kueue.scheduler.model.inputs import Flavor, SchedulerOptions
from kueue.selectors import Taint, Toleration
from tests.scheduler.support.world import FAIR, World, cluster_queue, cohort, pod_set, with_groups

FILES = sorted(Path(__file__).with_name("scenarios").glob("*.yaml"))
SCENARIOS = [scenario for path in FILES for scenario in yaml.safe_load_all(path.read_text())]
POD_SET_KEYS = {"cpu", "requests", "count", "minCount", "podSpec"}
ACTIONS = {"submit", "finish", "release", "podsReady", "flavors", "cohorts", "queues", "restart", "wait"}
STEP_KEYS = ACTIONS | POD_SET_KEYS | {"queue", "priority", "podSets", "running", "preempted", "flavor", "pods", "why"}


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario["name"])
def test_scenario(scenario):
    world = World(new_engine(scenario))
    configure(world, scenario)
    for step in scenario["steps"]:
        assert step.keys() <= STEP_KEYS
        act(world, step, scenario)
        world.schedule() if scenario.get("slowVictims") else world.settle()
        check(world, step)


def new_engine(scenario):
    return Engine(replace(FAIR if scenario.get("fairSharing") else SchedulerOptions(), **scenario.get("options", {})))


def configure(world, section):
    for name, spec in section.get("flavors", {}).items():
        taints, tolerations = spec.get("nodeTaints", ()), spec.get("tolerations", ())
        labels = spec.get("nodeLabels", {})
        world.engine.set_flavor(
            Flavor(name, labels, tuple(map(Taint.parse, taints)), tuple(map(Toleration.parse, tolerations)))
        )
    for name, spec in section.get("cohorts", {}).items():
        if spec is None:
            world.engine.remove_cohort(name)
        else:
            world.engine.set_cohort(cohort(name, with_groups(spec)))
    for name, spec in section.get("queues", {}).items():
        if spec is None:
            world.engine.remove_cluster_queue(name)
        else:
            world.add_queue(cluster_queue(name, with_groups(spec)))


def act(world, step, scenario):
    configure(world, step)
    world.now += step.get("wait", 0)
    if "submit" in step:
        pod_sets = tuple(map(read_pod_set, step.get("podSets", [step])))
        world.submit(step["submit"], step["queue"], pod_sets, step.get("priority", 0))
    elif "finish" in step:
        world.finish(step["finish"])
    elif "release" in step:
        world.release(step["release"])
    elif "podsReady" in step:
        world.update_running(step["podsReady"], pods_ready=True)
    elif "restart" in step:
        workloads = [world.engine.workloads.get(workload.key) for workload in world.submitted.values()]
        world.engine = new_engine(scenario)
        for workload in workloads:
            world.engine.set_workload(workload)
        configure(world, scenario)


def read_pod_set(raw):
    requests = raw.get("requests") or {"cpu": raw["cpu"]}
    count, name = raw.get("count", 1), raw.get("name", "main")
    return pod_set(requests, count, raw.get("minCount"), name, raw.get("podSpec"), raw.get("group"))


def check(world, step):
    assert world.take_preempted() == sorted(step.get("preempted", {}).items()), step
    if "running" in step:
        assert sorted(world.running) == sorted(step["running"]), step
    for name, flavors in step.get("flavor", {}).items():
        assert [flavor for each in world.running[name].pod_sets for flavor in each.flavors.values()] == flavors
    for name, counts in step.get("pods", {}).items():
        assert [each.count for each in world.running[name].pod_sets] == counts
    for name, message in step.get("why", {}).items():
        assert message in render(world.why(name))

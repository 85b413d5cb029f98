"""This module makes seeded random clusters and histories, which are small and crowded."""

import random
from dataclasses import dataclass

from kueue.scheduler.model.inputs import (
    ClusterQueue,
    Cohort,
    FairSharingStrategy,
    Fungibility,
    PodSet,
    Preemption,
    PreemptionPolicy,
    Quota,
    ResourceGroup,
    SchedulerOptions,
)
from kueue.selectors import Selector

FLAVORS = ("reserved", "spot", "disk")
STRATEGIES = [
    (),
    (),
    (),
    tuple(FairSharingStrategy),
    tuple(FairSharingStrategy),
    (FairSharingStrategy.FINAL_SHARE,),
    (FairSharingStrategy.INITIAL_SHARE,),
]
WEIGHTS = (0, 0.5, 1, 1, 1, 2, 3)


@dataclass
class Case:
    options: SchedulerOptions
    cohorts: list
    queues: list
    steps: list  # (name, queue, pod sets, priority) to submit, or a name to finish

    def install(self, world):
        for cohort in self.cohorts:
            world.engine.set_cohort(cohort)
        for queue in self.queues:
            world.add_queue(queue)
        world.schedule()
        return world


def apply(step, world):
    if isinstance(step, str):
        world.finish(step)
    else:
        world.submit(*step)


def case(seed, length=18, **options):
    rng = random.Random(seed)
    layout = [(("cpu", "gpu")[: rng.randint(1, 2)], FLAVORS[: rng.randint(1, 2)])]
    layout += [(("storage",), FLAVORS[2:])] * (rng.random() < 0.2)
    cohorts = [Cohort("root", None, _groups(rng, layout, (0, 0, 4), limits=False))]
    for name in ("left", "right") if rng.random() < 0.5 else ():
        parent = rng.choice(["root", cohorts[-1].name, "root"])
        cohorts.append(Cohort(name, parent, _groups(rng, layout, (0, 0, 2)), rng.choice(WEIGHTS)))
    queues = [_queue(rng, name, rng.choice(cohorts).name, layout) for name in "abcd"[: rng.randint(2, 4)]]
    resources = [resource for names, _ in layout for resource in names]
    priorities = range(rng.choice((3, 100, 100)))
    steps, alive = [], []
    for number in range(length):
        if alive and rng.random() < 0.2:
            steps.append(alive.pop(rng.randrange(len(alive))))
            continue
        pod_sets = tuple(pod_set(rng, name, resources) for name in ("main", "side")[: 1 + (rng.random() < 0.1)])
        alive.append(f"w{number}")
        steps.append((alive[-1], rng.choice(queues).name, pod_sets, rng.choice(priorities)))
    return Case(SchedulerOptions(rng.choice(STRATEGIES), **options), cohorts, queues, steps)


def _groups(rng, layout, sizes, limits=True):
    def quota():
        nominal = rng.choice(sizes)
        borrowing = rng.randint(0, 4) if limits and rng.random() < 0.2 else None
        return Quota(nominal, borrowing, rng.randint(0, nominal) if limits and rng.random() < 0.2 else None)

    return tuple(
        ResourceGroup(resources, flavors, {(flavor, each): quota() for flavor in flavors for each in resources})
        for resources, flavors in layout
    )


def _queue(rng, name, cohort, layout):
    within = rng.choice(
        [
            PreemptionPolicy.NEVER,
            PreemptionPolicy.LOWER_PRIORITY,
            PreemptionPolicy.LOWER_PRIORITY,
            PreemptionPolicy.LOWER_OR_NEWER_EQUAL_PRIORITY,
        ]
    )
    reclaim = rng.choice(
        [PreemptionPolicy.NEVER, PreemptionPolicy.LOWER_PRIORITY, PreemptionPolicy.ANY, PreemptionPolicy.ANY]
    )
    preemption = Preemption(
        within, reclaim, reclaim is not PreemptionPolicy.NEVER and rng.random() < 0.3, rng.choice((None, 30))
    )
    fungibility = Fungibility(rng.random() < 0.5, rng.random() < 0.6, rng.random() < 0.2)
    groups = _groups(rng, layout, (0, 2, 3, 4, 6, 8))
    return ClusterQueue(
        name, cohort, groups, Selector(), rng.random() < 0.3, preemption, fungibility, rng.choice(WEIGHTS)
    )


def pod_set(rng, name, resources):
    count = rng.choice((1, 1, 2, 3))
    requests = tuple((each, rng.randint(1, 3)) for each in resources if each == "cpu" or rng.random() < 0.5)
    return PodSet(name, count, requests, 1 if count > 1 and rng.random() < 0.2 else None)

"""These tests replay histories that could keep the engine running cycles for ever, while it decides nothing."""

import random
from dataclasses import replace

from kueue.analysis.simulator import Simulator
from kueue.scheduler import Engine
from kueue.scheduler.model.inputs import AdmissionFairSharingOptions, LocalQueue, WaitingWorkload
from tests.scheduler.support import chance
from tests.scheduler.support.world import World


class EngineThatMustProgress(Engine):
    def decide(self, *bounds, **named):
        result = super().decide(*bounds, **named)
        assert result.decisions or not result.more or named, "a whole pass of cycles decided nothing"
        return result


def test_two_holds_that_displace_each_other_do_not_requeue_others_without_end():
    rng, case = random.Random(192), chance.case(192, length=36)
    case.queues = [replace(queue, usage_based=rng.random() < 0.7) for queue in case.queues]
    engine = case.install(
        World(EngineThatMustProgress(replace(case.options, admission_fair_sharing=AdmissionFairSharingOptions(30, 10))))
    ).engine
    for queue in case.queues:
        engine.set_local_queue(LocalQueue(f"b/{queue.name}", queue.name))
    resources = [name for group in case.queues[0].resource_groups for name in group.resources]
    pod_sets = [(chance.pod_set(rng, "main", resources),) for _ in range(6)]
    now, arrivals, seconds = 2000.0, [], {}
    for number in range(150):
        now += rng.expovariate(1 / rng.choice((0.3, 1)))
        seconds[key := f"ns/w{number}"] = rng.randint(1, 20)
        local = f"{rng.choice(('ns', 'b'))}/{rng.choice(case.queues).name}"
        arrivals.append(WaitingWorkload(key, f"u{number}", local, rng.randrange(3), now, rng.choice(pod_sets)))
    events = list(
        Simulator(engine, 2000, lambda workload: seconds[workload.key], rng.choice((0, 0, 1.5))).play(
            arrivals, until=2140
        )
    )
    assert events[-1].at > 2130

"""This module builds small scheduler engines for the tests of the analyses. Amounts are whole CPUs."""

from kueue.scheduler import Engine, inputs
from kueue.selectors import Selector

CPU = ("default", "cpu")


def queue(name, cpus, cohort=None, **spec):
    group = inputs.ResourceGroup(("cpu",), ("default",), {CPU: inputs.Quota(cpus * 1000)})
    return inputs.ClusterQueue(name, cohort, (group,), Selector(), **spec)


def engine_of(*queues, **options):
    """Each ClusterQueue has the LocalQueue `main` in a namespace of its own name."""
    engine = Engine(inputs.SchedulerOptions(**options))
    engine.set_flavor(inputs.Flavor("default"))
    for each in queues:
        engine.set_cluster_queue(each)
        engine.set_local_queue(inputs.LocalQueue(f"{each.name}/main", each.name))
    return engine


def waiting(key, cpus=1, at=0.0, priority=0):
    pod_sets = (inputs.PodSet("main", 1, (("cpu", cpus * 1000),)),)
    return inputs.WaitingWorkload(key, key, f"{key.partition('/')[0]}/main", priority, at, pod_sets)

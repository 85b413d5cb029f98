"""This module builds small clusters of GPU nodes in blocks and racks."""

from kueue.scheduler import Engine
from kueue.scheduler.model.inputs import (
    HOSTNAME,
    ClusterQueue,
    Flavor,
    Node,
    PodSet,
    Quota,
    ResourceGroup,
    SchedulerOptions,
    TopologyRequest,
)
from kueue.selectors import Selector
from tests.scheduler.support.world import World

LEVELS = ("block", "rack", HOSTNAME)


def node(path, gpus, taints=(), **labels):
    """`path` is like "a1x": block a, rack a1, host a1x."""
    labels = {"block": path[0], "rack": path[:2], HOSTNAME: path, **labels}
    return Node(path, labels, (("gpu", gpus), ("pods", 110)), taints)


def pods(count, required=None, preferred=None, slices=(), gpus=1, name="main", **more):
    request = TopologyRequest(required or preferred, required is not None, tuple(slices))
    return PodSet(name, count, (("gpu", gpus),), topology=request, **more)


def queue(name, flavors=("racks",), quota=1000, **spec):
    group = ResourceGroup(("gpu",), flavors, {(flavor, "gpu"): Quota(quota) for flavor in flavors})
    return ClusterQueue(name, resource_groups=(group,), namespace_selector=Selector(), **spec)


def racks(hosts, levels=LEVELS, options=None, **spec):
    world = World(Engine(options or SchedulerOptions()))
    world.engine.set_flavor(Flavor("racks", levels=levels))
    world.add_queue(queue("q", **spec))
    for path, gpus in hosts.items():
        world.engine.set_node(node(path, gpus))
    return world


def run(world, name, *pod_sets, queue="q", priority=0):
    world.submit(name, queue, pod_sets, priority)
    world.settle()
    return where(world, name)


def where(world, name, pod_set=-1):
    """Return the number of Pods in each domain, or None while the Workload waits."""
    return spread(world.running[name].pod_sets[pod_set].topology_assignment) if name in world.running else None


def spread(assignment):
    return {values[-1]: count for values, count in assignment.domains}

"""Where placement meets quota: which pod sets are placed, and on what ground a head or its victims leave."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from kueue.scheduler.cache.records import ClusterQueueState
from kueue.scheduler.flavors.assignment import Assignment
from kueue.scheduler.model.inputs import Flavor, PodSet, ReservedWorkload, SchedulerOptions
from kueue.scheduler.model.reasons import NoFit, Obstacle, Unplaceable
from kueue.scheduler.preemption.candidates import Target, permits, policy_towards
from kueue.scheduler.queue.pending import QueuedWorkload
from kueue.scheduler.queue.requests import WorkloadRequest
from kueue.scheduler.topology.assigner import Ask, TopologyAssigner, TopologyAssignments, absent_level
from kueue.scheduler.topology.nodes import NodeCache
from kueue.scheduler.topology.repair import replace_host

if TYPE_CHECKING:
    from kueue.scheduler.preemption.holds import Hold


class Placer:
    def __init__(self, options: SchedulerOptions, flavors: Mapping[str, Flavor]) -> None:
        self.nodes = NodeCache(options.share_hosts)
        self.in_use = False  # Whether any flavor has a topology.
        self._assigner = TopologyAssigner(self.nodes, options.pack_unconstrained)
        self._flavors = flavors
        self._held: dict[str, tuple[Hold, TopologyAssignments]] = {}  # The nodes that each preemptor is freeing.

    @property
    def has_news(self) -> bool:
        """Whether there may be more room than when `take_news` was last called."""
        return self.nodes.roomier or (bool(self._held) and any(hold.is_over for hold, _ in self._held.values()))

    def take_news(self) -> None:
        self.nodes.roomier = False
        self._held = {key: held for key, held in self._held.items() if not held[0].is_over}

    def note_flavor(self, name: str) -> None:
        self.nodes.forget_flavor(name)
        self.in_use = any(flavor.levels for flavor in self._flavors.values())

    def places_in(self, queue: ClusterQueueState) -> bool:
        return any(flavor.levels for flavor in _flavors_of(queue, self._flavors))

    def hold(self, hold: Hold, sites: TopologyAssignments) -> None:
        self._held[hold.entry.workload.key] = hold, sites

    def asks(
        self, request: WorkloadRequest, counts: Sequence[int], given: Mapping[int, Mapping[str, str]]
    ) -> list[Ask] | NoFit:
        """What there is to place, now that each pod set has been `given` its flavors."""
        asks = []
        for unit in request.units:
            names = tuple(sorted({name for index in unit for name in given[index].values()}))
            placing = [flavor for name in names if (flavor := self._flavors.get(name)) and flavor.levels]
            members = [replace(request.pod_sets[index], count=counts[index]) for index in unit if counts[index]]
            if not members or not (placing or members[0].topology):
                continue
            if len(placing) != 1:
                problem = f"it needs exactly one flavor with a topology, and its requests lead to {len(placing)}"
                return NoFit(members[0].name, (Unplaceable(" and ".join(names), problem),))
            if obstacle := next(filter(None, (_lacks_level(placing[0], each) for each in members)), None):
                return NoFit(members[0].name, (obstacle,))
            asks.append(Ask(tuple(sorted(members, key=lambda each: each.count)), placing[0], names))
        return asks

    @contextmanager
    def trial(
        self, asks: Sequence[Ask], entry: QueuedWorkload, queue: ClusterQueueState, gone: Collection[str]
    ) -> Iterator[Trial]:
        """For one head, which must leave other preemptors their nodes unless it could preempt them in turn."""
        rivals = (held for held in self._held.values() if _binds(held[0], entry, queue))
        with self._trial(asks, rivals, gone) as trial:
            yield trial

    def could_ever(self, asks: Sequence[Ask]) -> NoFit | None:
        found = self._assigner.find(asks, idle=True)
        return found if isinstance(found, NoFit) else None

    def complete(
        self,
        workload: ReservedWorkload,
        pod_sets: Sequence[PodSet],
        flavors: Sequence[Mapping[str, str]],
        failed_host: str | None,
    ) -> TopologyAssignments | NoFit:
        """All the sites of a reservation, after adding those that it lacks, or else after replacing a host."""
        asks = self.asks(WorkloadRequest(tuple(pod_sets)), [each.count for each in pod_sets], dict(enumerate(flavors)))
        if isinstance(asks, NoFit):
            return asks
        placed = {site.pod_set for site in workload.topology_assignments}
        lacking = [ask for ask in asks if ask.pod_sets[0].name not in placed]
        with self._trial(lacking, self._held.values(), ()) as trial:
            if failed_host is not None:
                return replace_host(self._assigner, asks, workload.topology_assignments, failed_host)
            found = trial.find()
        return found if isinstance(found, NoFit) else (*workload.topology_assignments, *found)

    @contextmanager
    def _trial(
        self, asks: Sequence[Ask], rivals: Iterable[tuple[Hold, TopologyAssignments]], gone: Collection[str]
    ) -> Iterator[Trial]:
        held = [site for hold, sites in rivals if not hold.is_over for site in sites]
        trial = Trial(self._assigner, asks, gone)
        self.nodes.charge(held, 1)
        try:
            yield trial
        finally:
            trial.imagine_gone(set())
            self.nodes.charge(held, -1)


class Trial:
    """Tries one request against changing sets of victims. Each try pays only for the difference from the last."""

    def __init__(self, assigner: TopologyAssigner, asks: Sequence[Ask], gone: Collection[str]) -> None:
        self._assigner = assigner
        self._asks = asks
        self._always_gone = gone
        self._gone: set[str] = set()

    def find(self, victims: Iterable[str] = ()) -> TopologyAssignments | NoFit:
        self.imagine_gone({*self._always_gone, *victims})
        return self._assigner.find(self._asks)

    def lands(self, targets: Sequence[Target]) -> bool:
        self.imagine_gone({*self._always_gone, *[target.workload.key for target in targets]})
        return self._assigner.would_find(self._asks)

    def still_fits(self, sites: TopologyAssignments, victims: Iterable[str]) -> bool:
        self.imagine_gone({*self._always_gone, *victims})
        return self._assigner.has_room(self._asks, sites)

    def imagine_gone(self, keys: set[str]) -> None:
        nodes = self._assigner.nodes
        for key in keys ^ self._gone:
            nodes.charge(nodes.topology_assignments.get(key, ()), -1 if key in keys else 1)
        self._gone = keys


def mismatch(
    flavor: Flavor, pod_set: PodSet, queue: ClusterQueueState, covered: Collection[str], flavors: Mapping[str, Flavor]
) -> Obstacle | None:
    """Why a flavor that gives the `covered` resources is not for this pod set, as far as topology goes."""
    if pod_set.topology is None:
        implied = all(each.levels for each in _flavors_of(queue, flavors))
        return None if implied else Unplaceable(flavor.name, "the flavor is only for pod sets that ask for a topology")
    if flavor.levels:
        return _lacks_level(flavor, pod_set)
    # A flavor of resources that no node has, such as credits, may go with the one that places the Pods.
    on_nodes = any(resource in covered for resource, _ in pod_set.on_node)
    return Unplaceable(flavor.name, "the flavor has no topologyName") if on_nodes else None


def postpone(asks: list[Ask], assignment: Assignment, queue: ClusterQueueState) -> list[Ask]:
    """Note the pod sets whose nodes do not exist yet, or are another cluster's, and return the rest."""
    later = queue.spec.placed_later
    assignment.delayed = tuple(each.name for ask in asks if ask.flavor.name in later for each in ask.pod_sets)
    return [ask for ask in asks if ask.flavor.name not in later]


def _lacks_level(flavor: Flavor, pod_set: PodSet) -> Obstacle | None:
    if pod_set.topology and (level := absent_level(pod_set.topology, flavor.levels)) is not None:
        return Unplaceable(flavor.name, f"its topology has no level {level}, only {', '.join(flavor.levels)}")
    return None


def _flavors_of(queue: ClusterQueueState, flavors: Mapping[str, Flavor]) -> Iterator[Flavor]:
    return (flavors[name] for group in queue.spec.resource_groups for name in group.flavors if name in flavors)


def _binds(hold: Hold, entry: QueuedWorkload, queue: ClusterQueueState) -> bool:
    if hold.entry is entry:
        return False
    if hold.queue.root is not queue.root or entry.workload.key in hold.victims:
        return True
    # Reclaiming does not depend on priority, so between two queues only a higher one overrides a hold.
    outranks = queue is hold.queue or entry.workload.priority > hold.entry.workload.priority
    return not (outranks and permits(policy_towards(queue, hold.queue), entry.workload, hold.entry.workload))

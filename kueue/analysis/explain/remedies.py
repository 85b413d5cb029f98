"""This module searches for the smallest change that would start a Workload.

The search is breadth-first. It asks the scheduler why the Workload waits, proposes changes that address that reason,
and tries each. A change that only reveals another obstacle is extended by a further step. The best result still
works a few minutes later, has the fewest steps, and then has the fewest victims. Among equals, a change to the Workload
beats a change to its queue.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from kueue.analysis.bounds import Deadline
from kueue.analysis.explain import advice
from kueue.analysis.explain.advice import Advice, Step
from kueue.analysis.explain.node_check import NodeCheck
from kueue.analysis.explain.policy_remedies import (
    ended_windows,
    limit_within_budget,
    limit_within_maximum,
    raised_budget,
    raised_user_limit,
    shorter_limits,
    undone_drains,
)
from kueue.analysis.explain.sentences import shortage_of
from kueue.analysis.explain.trials import Outlook, TrialChange, Trials
from kueue.api import policies
from kueue.api.resources import WORKLOAD_PRIORITY_CLASSES
from kueue.lifecycle.workload import Workload
from kueue.objects import make_key, split_key
from kueue.scheduler import ABOVE_MAX_TIME_LIMIT, Engine, inputs, reasons
from kueue.selectors import Placement, Selector, Toleration
from kueue.spelling import most_alike
from kueue.state.blocked import DevicesUncountable, PodSetsInvalid, PriorityClassBarred
from kueue.state.cluster import ClusterState
from kueue.state.translate.workloads import ClassPolicy

MOST_STEPS = 3
MOST_MOVES = 3
MOST_TRIALS = 40
SECONDS = 0.06
_HIGHEST_PRIORITY = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Remedy:
    changes: tuple[TrialChange, ...]  # This is empty if the Workload is about to start anyway.
    victims: int
    outlook: Outlook

    @property
    def lasts(self) -> bool:
        """This is true if it is known to work still by the time that a person has acted."""
        return self.outlook is Outlook.LASTS


def find_remedy(
    state: ClusterState, key: str, now: float, given: Sequence[TrialChange], nodes: NodeCheck, deadline: Deadline
) -> Remedy | None:
    """Return the best remedy that begins with the `given` changes, or None if none is found in time.

    Trials disturb the order in which the engine tries Workloads, so the cluster state must be a copy.
    """
    trials, tried = Trials(state, key, now, nodes, deadline), 0
    found: list[Remedy] = []
    state.engine.what_if.stop_reporting_reasons()
    chains: list[tuple[TrialChange, ...]] = [tuple(given)]
    while chains and deadline.left > 0 and not any(each.lasts for each in found):
        longer = []
        for chain in chains[: MOST_TRIALS - tried]:
            tried += 1
            with trials.begin(chain):
                if len(chain) < MOST_STEPS:
                    longer += [(*chain, change) for change in _CandidateChanges(state, key, now).changes()]
                victims = trials.victims_of_start()
            if victims is not None:
                found.append(Remedy(chain, victims, trials.outlook(chain) if chain else Outlook.LASTS))
            if (victims == 0 and found[-1].lasts) or deadline.left < 0:
                break
        chains = longer
    return min(found, key=lambda each: (each.outlook, len(each.changes), each.victims), default=None)


class _CandidateChanges:
    """This proposes changes that might remove the Workload's present obstacle. A trial shows whether they do."""

    def __init__(self, state: ClusterState, key: str, now: float) -> None:
        self._state = state
        self._now = now
        self._engine = state.engine
        self._workload = self._engine.workloads.waiting[key]
        self._namespace = split_key(self._workload.local_queue)[0]
        self._queue = self._engine.queues.fed_by(self._workload.local_queue)

    def changes(self) -> Iterator[TrialChange]:
        reason, queue = self._engine.workloads.why(self._workload.key), self._queue
        assert reason is not None
        if isinstance(reason, reasons.QueueReason):
            yield from self._fix_queue(reason)
            yield from self._move()
        elif isinstance(reason, reasons.OverUserLimit):
            yield from self._move()
            yield raised_user_limit(self._engine, self._workload, reason)
        elif isinstance(reason, reasons.OverArrayLimit):
            yield TrialChange(Step.DROP_ARRAY_LIMIT, (replace(self._workload, array=None),))
        elif reason.kind == ABOVE_MAX_TIME_LIMIT:
            yield from limit_within_maximum(self._engine, self._workload)
            yield from self._move()
        elif isinstance(reason, reasons.HeldBack):
            yield from self._unblock(reason) if self._workload.pod_sets else ()
        elif isinstance(reason, reasons.BudgetSpent):
            yield from self._move()
            yield from limit_within_budget(
                self._engine, self._engine.workloads.as_queued(self._workload.key), reason, self._now
            )
            yield from raised_budget(self._engine, reason, self._now)
        elif isinstance(reason, reasons.BudgetUncounted):
            yield from self._move()
        elif isinstance(reason, reasons.AwaitingPodsReady):
            ready = tuple(
                replace(self._engine.workloads.running[key], pods_ready=True)
                for key in self._engine.workloads.blocking_admission
            )
            yield TrialChange(Step.MAKE_PODS_READY, ready)
        elif queue is not None:
            short = shortage_of(reason)
            obstacles = short.obstacles if short else ()
            yield from shorter_limits(self._workload, (reason, *obstacles), self._now)
            yield from self._relax(short) if short else ()
            yield from self._move()
            yield from self._promote(queue)
            yield from self._shrink(short) if short else ()
            yield from ended_windows(self._engine, obstacles)
            yield from _raise_quota(self._engine, queue, obstacles)
            yield from undone_drains(self._engine, obstacles)
            for over in (each for each in obstacles if isinstance(each, reasons.FlavorOverBudget)):
                yield from raised_budget(self._engine, over.spent, self._now)

    def _unblock(self, reason: reasons.HeldBack) -> Iterator[TrialChange]:
        """The Workload shows only its first problem, so each change must leave it with the next one."""
        if (workload := self._state.workload(self._workload.key)) is None:
            return
        if isinstance(reason, PriorityClassBarred):
            reference = workload.spec["priorityClassRef"]
            classless = Workload({**workload.obj, "spec": {**workload.spec, "priorityClassRef": None}})
            cleared = replace(self._workload, blocked=self._state.translator.waiting(classless, workload.key).blocked)
            yield TrialChange(Step.DROP_PRIORITY_CLASS, (self._submitted_again(replace(cleared, priority=0)),))
            yield TrialChange(advice.AllowPriorityClass(reference["kind"], reference["name"]), (cleared,))
        elif isinstance(reason, PodSetsInvalid | DevicesUncountable) and workload.requeue_at is None:
            yield TrialChange(Step.FIX_PODS, (replace(self._workload, blocked=None),))

    def _fix_queue(self, reason: reasons.QueueReason) -> Iterator[TrialChange]:
        local, queue = self._engine.queues.local_queue_spec(self._workload.local_queue), self._queue
        if isinstance(reason, reasons.LocalQueueStopped) and local:
            yield TrialChange(advice.ResumeLocalQueue(split_key(local.key)[1]), (replace(local, stopped=False),))
        elif isinstance(reason, reasons.CohortCycle):
            cohort = self._engine.queues.cohort_spec(reason.cohorts[0])
            yield TrialChange(advice.RemoveParent(cohort.name), (replace(cohort, parent=None),))
        elif isinstance(reason, reasons.NamespaceMismatch) and queue:
            step = advice.SelectNamespace(queue.name, self._namespace)
            yield TrialChange(step, (replace(queue, namespace_selector=Selector()),))
        elif isinstance(reason, reasons.ClusterQueueInactive) and queue:
            missing = queue.missing_flavors(self._engine.queues.flavors).values()
            yield TrialChange(advice.ActivateClusterQueue(queue.name), (*missing, replace(queue, active=True)))

    def _move(self) -> Iterator[TrialChange]:
        """Propose the other LocalQueues of the namespace whose names are most like that of its own."""
        namespace, own = split_key(self._workload.local_queue)
        prefix = f"{namespace}/"
        names = [key.removeprefix(prefix) for key in self._state.local_queues if key.startswith(prefix)]
        for name in _most_alike(own, tuple(names)):
            yield TrialChange(advice.Move(name), (replace(self._workload, local_queue=make_key(namespace, name)),))

    def _promote(self, queue: inputs.ClusterQueue) -> Iterator[TrialChange]:
        """Propose priorities that put the Workload first in its queue, or above some of the running Workloads."""
        rival = self._engine.workloads.highest_rival_priority(self._workload.key)
        preempts = queue.preemption.within_queue is not inputs.PreemptionPolicy.NEVER
        running = sorted({each.priority for each in self._engine.workloads.running_in(queue.name)}) if preempts else []
        classes = sorted(
            (each["value"], name)
            for name, each in self._state.priority_classes.of_workloads.items()
            if (allowed := policies.read(each, WORKLOAD_PRIORITY_CLASSES.kind).namespaces) is None
            or self._namespace in allowed
        )
        levels = {*running[:2], *running[-1:], *(() if rival is None else (rival,))}
        for level in sorted(each for each in levels if self._workload.priority <= each < _HIGHEST_PRIORITY):
            value, name = next((each for each in classes if each[0] > level), (level + 1, ""))
            policy = self._state.translator.classes.get((WORKLOAD_PRIORITY_CLASSES.kind, name), ClassPolicy())
            promoted = replace(
                self._workload, priority=value, protection=policy.protection, eviction_notice=policy.eviction_notice
            )
            yield TrialChange(advice.RaisePriority(value, name or None), (promoted,))

    def _relax(self, short: reasons.NoFit) -> Iterator[TrialChange]:
        """Propose dropping a constraint of the Workload that rules out a flavor."""
        pod_set = self._pod_set(short)
        placement, where = pod_set.placement, self._name_if_several(pod_set)
        for obstacle in short.obstacles:
            match obstacle:
                case reasons.Untolerated(_, taint):
                    tolerations = (*placement.tolerations, Toleration(taint.key, "Exists"))
                    tolerant = replace(pod_set, placement=replace(placement, tolerations=tolerations))
                    yield self._with(advice.Tolerate(where, taint), tolerant)
                case reasons.WrongNodes():
                    anywhere = replace(pod_set, placement=Placement(tolerations=placement.tolerations))
                    yield self._with(advice.DropNodeSelector(where), anywhere)
                case reasons.Uncovered(resource):
                    requests = tuple(each for each in pod_set.requests if each[0] != resource)
                    yield self._with(advice.DropRequest(where, resource), replace(pod_set, requests=requests))
                case reasons.NoRoom() | reasons.Unplaceable() if pod_set.topology:
                    yield self._with(advice.DropTopologyRequest(where), replace(pod_set, topology=None))

    def _shrink(self, short: reasons.NoFit) -> Iterator[TrialChange]:
        """Propose fewer Pods, and then smaller Pods."""
        pod_set = self._pod_set(short)
        requests, pods = dict(pod_set.requests), pod_set.count
        where = self._name_if_several(pod_set)
        most = [each.room for each in short.obstacles if isinstance(each, reasons.NoRoom)]
        smaller = []
        for lacks in _lacks(self._engine, self._queue, short.obstacles).values():
            # The resource `pods` is in no request: each Pod takes one.
            most.append(min(pods - _divided_up(lack, requests.get(name) or 1) for name, lack in lacks.items()))
            smaller.append({name: requests.get(name, 0) - _divided_up(lack, pods or 1) for name, lack in lacks.items()})
        # A change of the requests reaches the nodes only if quota counts them as they are written.
        for each in short.obstacles if pod_set.footprint is None else ():
            if isinstance(each, reasons.NoRoom):
                smaller += filter(None, [self._engine.queues.short_on_every_node(each.flavor, pod_set)])
        for fewer in sorted({each for each in most if 0 < each < pods}, reverse=True):
            yield self._with(advice.RunFewerPods(where, fewer, pods), replace(pod_set, count=fewer, min_count=None))
        for amounts in (each for each in smaller if min(each.values()) > 0):
            reduced = replace(pod_set, requests=tuple((requests | amounts).items()))
            yield self._with(advice.RequestLess(where, amounts), reduced)

    def _pod_set(self, short: reasons.NoFit) -> inputs.PodSet:
        return next(each for each in self._workload.pod_sets if each.name == short.pod_set)

    def _name_if_several(self, pod_set: inputs.PodSet) -> str | None:
        return pod_set.name if len(self._workload.pod_sets) > 1 else None

    def _with(self, step: Advice, edited: inputs.PodSet) -> TrialChange:
        pod_sets = tuple(edited if each.name == edited.name else each for each in self._workload.pod_sets)
        workload = replace(self._workload, pod_sets=pod_sets)
        changes_requests = isinstance(step, advice.RequestLess | advice.DropRequest)
        return TrialChange(step, (self._submitted_again(workload) if changes_requests else workload,))

    def _submitted_again(self, workload: inputs.WaitingWorkload) -> inputs.WaitingWorkload:
        """A job's requests and its Pods' priority class cannot be edited, and a new job goes to the end of the line."""
        return replace(workload, queued_at=math.nextafter(self._now, math.inf))


@lru_cache(maxsize=MOST_TRIALS)
def _most_alike(own: str, names: tuple[str, ...]) -> list[str]:
    return most_alike(own, set(names) - {own}, MOST_MOVES)


def _lacks(
    engine: Engine, queue: inputs.ClusterQueue | None, obstacles: Sequence[reasons.Obstacle]
) -> dict[str, dict[str, int]]:
    """Return how much quota is missing, by flavor and resource. An overdrawn queue lacks more than the request."""
    lacks: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for each in obstacles:
        if isinstance(each, reasons.Shortfall | reasons.OverCeiling) and queue:
            available = engine.queues.account(queue.name, (each.flavor, each.resource)).available
            lacks[each.flavor][each.resource] = each.requested - available
    return lacks


def _raise_quota(
    engine: Engine, queue: inputs.ClusterQueue, obstacles: Sequence[reasons.Obstacle]
) -> Iterator[TrialChange]:
    for flavor, lacks in _lacks(engine, queue, obstacles).items():
        groups, amounts = [], {}
        for group in queue.resource_groups:
            quotas = dict(group.quotas)
            for resource in (name for name in lacks if (flavor, name) in quotas):
                before = quotas[flavor, resource]
                after = quotas[flavor, resource] = replace(before, nominal=before.nominal + lacks[resource])
                amounts[resource] = before.nominal, after.nominal
            groups.append(replace(group, quotas=quotas))
        yield TrialChange(
            advice.RaiseQuota(queue.name, flavor, amounts), (replace(queue, resource_groups=tuple(groups)),)
        )


def _divided_up(amount: int, by: int) -> int:
    return -(-amount // by)

"""What a change would do: the same engine is played forward without it and with it, and the two are compared."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from kueue.accounting.spending import Spent
from kueue.analysis.bounds import Deadline
from kueue.analysis.budget_status import budget_statuses, count_new_budgets
from kueue.analysis.explain.explanation import describe
from kueue.analysis.forecast.run_times import RunTimes
from kueue.analysis.forecast.scenarios import Scenarios
from kueue.analysis.plan.drain_evictions import due_for_eviction
from kueue.analysis.plan.new_jobs import NewJob
from kueue.analysis.plan.proposal import Proposer
from kueue.analysis.simulator import Evicted, Preempted, Simulator, Started
from kueue.lifecycle import rules
from kueue.lifecycle.workload import BY_CLUSTER_QUEUE_STOP, BY_LOCAL_QUEUE_STOP
from kueue.objects import Json, make_key, split_key
from kueue.objects.times import format_time
from kueue.quantity import format_amount
from kueue.scheduler import Engine, QuotaExcess, ReservedWorkload, WaitingWorkload
from kueue.state.cluster import ClusterState

SECONDS_AHEAD = 0.2  # Of processor time, for each of the two futures.
MOST_LISTED = 1000
_STOPS = {BY_LOCAL_QUEUE_STOP: rules.obey_local_queue, BY_CLUSTER_QUEUE_STOP: rules.obey_cluster_queue}


@dataclass(slots=True)
class _Course:
    starts: dict[str, float] = field(default_factory=dict)
    at_once: dict[str, ReservedWorkload] = field(default_factory=dict)
    evictions: dict[str, Json] = field(default_factory=dict)
    later_preemptions: dict[str, Json] = field(default_factory=dict)
    seen_until: float = math.inf


def plan(
    state: ClusterState,
    proposer: Proposer,
    objects: Sequence[object],
    run_times: RunTimes,
    now: float,
    only: str = "",
    spending: Callable[[], Spent] | None = None,
) -> Json:
    """It uses up the picture, which must be a copy. With `only`, other namespaces' work shows as totals."""
    engine, proposal = state.engine, proposer.read(objects, only)
    count_new_budgets(state, now, spending)
    waiting = dict(engine.workloads.waiting)
    running = {key for key, each in engine.workloads.running.items() if not each.evicted}
    before, troubles = _Course(), set(_troubles(state, now))
    unchanged = Scenarios(state, run_times, now).simulator(engine.copy(), None)
    _play_present(unchanged, before, running)
    _play_future(unchanged, before, running)

    proposer.enter(proposal)
    count_new_budgets(state, now, spending)
    proposed = {each.key: each for job in proposal.jobs for each in job.workloads}
    warnings = [each for each in _troubles(state, now) if each not in troubles]
    warnings += _stranded(unchanged.engine, engine, waiting.values())
    after = _Course(evictions=dict(_stop(state, now)))
    changed = Scenarios(state, run_times, now, proposed).simulator(engine, None)
    _play_present(changed, after, running)
    jobs = [_outcome(state, job, after) for job in proposal.jobs]
    _play_future(changed, after, running)
    for job, outcome in zip(proposal.jobs, jobs, strict=True):
        last = max((after.starts.get(each.key, math.inf) for each in job.workloads), default=math.inf)
        if outcome["outcome"] == "Waits" and last < math.inf:
            outcome["expectedStart"] = format_time(last)

    starts = {
        key: _start(fact) for key, fact in after.at_once.items() if key not in before.at_once and key not in proposed
    }
    evictions = {key: _masked(each, now, only) for key, each in _new_evictions(before, after)}
    return {
        "jobs": jobs,
        "starts": _listed(starts, only),
        "evictions": _listed(evictions, only),
        "totalStarts": len(starts),
        "totalEvictions": len(evictions),
        "waits": list(_waits(waiting.values(), before, after, only)),
        "warnings": warnings,
        "ignored": proposal.ignored,
    }


def _play_present(simulator: Simulator, course: _Course, running: set[str]) -> None:
    for event in simulator.play(until=simulator.now):
        key = event.workload.key
        if isinstance(event, Started):
            course.at_once[key] = event.workload
        elif isinstance(event, Preempted | Evicted):
            course.at_once.pop(key, None)
            if key in running:
                course.evictions[key] = _eviction(event)
    for fact, drained in due_for_eviction(simulator.engine):
        if fact.key in running:
            course.evictions.setdefault(fact.key, _eviction(Evicted(drained.by, fact, drained)))
    course.starts = dict.fromkeys(course.at_once, simulator.now)


def _eviction(event: Preempted | Evicted) -> Json:
    entry: Json = {"clusterQueue": event.workload.cluster_queue, "time": event.at}
    if isinstance(event, Preempted):
        return entry | {"reason": str(event.cause), "preemptor": event.preemptor}
    return entry | {"reason": "Drained", "drain": f"{event.drained.kind} {event.drained.name}"}


def _play_future(simulator: Simulator, course: _Course, running: set[str]) -> None:
    deadline = Deadline(SECONDS_AHEAD)
    for event in simulator.play():
        if isinstance(event, Started):
            course.starts.setdefault(event.workload.key, event.at)
        elif isinstance(event, Preempted) and event.workload.key in running:
            course.later_preemptions.setdefault(event.workload.key, _eviction(event))
        if deadline.left < 0:
            course.seen_until = event.at
            return


def _new_evictions(before: _Course, after: _Course) -> Iterator[tuple[str, Json]]:
    """A later preemption rests on guessed run times, so it counts only for work that nothing else would preempt."""
    later = {
        key: each
        for key, each in after.later_preemptions.items()
        if key not in before.later_preemptions and each["time"] < before.seen_until
    }
    for key in after.evictions | later:
        each = min((found[key] for found in (after.evictions, later) if key in found), key=itemgetter("time"))
        if each["time"] < before.evictions.get(key, {}).get("time", math.inf):
            yield key, each


def _stop(state: ClusterState, now: float) -> Iterator[tuple[str, Json]]:
    """Take the quota from those that a stopped queue would take it from."""
    for key, fact in [(key, each) for key, each in state.engine.workloads.running.items() if not each.evicted]:
        local, cluster = state.local_queues.get(fact.local_queue), state.cluster_queues.get(fact.cluster_queue)
        if rules.stop_policy(local) == rules.stop_policy(cluster) == "None" or not (workload := state.workload(key)):
            continue
        situation = rules.WorkloadContext(workload, local, cluster, state.settings, now)
        for reason, rule in _STOPS.items():
            if rule(situation):
                state.engine.set_workload(state.translator.waiting(workload, key))
                yield key, {"clusterQueue": fact.cluster_queue, "reason": reason, "time": now}
                break


def _troubles(state: ClusterState, now: float) -> Iterator[str]:
    engine = state.engine
    for each in budget_statuses(engine, (*state.cluster_queues, *state.local_queues), now):
        if not each["leftSeconds"]:
            owner = f"{each['kind']} {make_key(each['namespace'], each['name'])}"
            yield f"{owner} would have spent its budget of {each['resource']} until {each['renews']}."
    for flavor in () if state.nodes_synced else filter(state.topology_of, state.flavors):
        yield f"No topology is in use yet, so no Node is known, and queues with flavor {flavor} start nothing here."
    for name in engine.queues.cluster_queue_names():
        if (health := state.cluster_queue_health(name)) and not health.active:
            yield f"ClusterQueue {name} would be inactive. {health.message}."
    for where, excess in _all_excess(engine):
        used = f"{format_amount(excess.resource, excess.usage)} {excess.resource} in flavor {excess.flavor}"
        yield f"{where} would use {used}, which is over its quota. That evicts nothing by itself."


def _stranded(before: Engine, after: Engine, waiting: Iterable[WaitingWorkload]) -> Iterator[str]:
    narrowed = {name for name in before.queues.cluster_queue_names() if _may_hold_less(before, after, name)}
    alike = defaultdict(list)
    for fact in waiting if narrowed else ():
        if (queue := after.queues.fed_by(fact.local_queue)) and queue.name in narrowed:
            alike[fact.local_queue, id(fact.pod_sets)].append(fact)
    lost = (
        twins
        for twins in alike.values()
        if after.workloads.never_fits(twins[0]) and not before.workloads.never_fits(twins[0])
    )
    for name, number in Counter(fact.local_queue for twins in lost for fact in twins).items():
        yield f"{number:,} of the Workloads that wait in LocalQueue {name} could never fit."


def _may_hold_less(before: Engine, after: Engine, queue: str) -> bool:
    flavor_resources = before.queues.quotas(queue)
    if before.queues.flavors != after.queues.flavors or flavor_resources.keys() != after.queues.quotas(queue).keys():
        return True
    return any(
        after.queues.account(queue, flavor_resource).ceiling < before.queues.account(queue, flavor_resource).ceiling
        for flavor_resource in flavor_resources
    )


def _outcome(state: ClusterState, job: NewJob, course: _Course) -> Json:
    metadata = job.obj["metadata"]
    entry = {"kind": job.obj["kind"], "namespace": metadata["namespace"], "name": metadata["name"]}
    waiting = [each.key for each in job.workloads if each.key not in course.at_once]
    entry |= {"workloads": len(job.workloads), "starts": len(job.workloads) - len(waiting)}
    if not job.workloads:
        return entry | {"outcome": "NotQueued", "message": job.not_queued}
    if not waiting:
        places = [_start(course.at_once[each.key]) for each in job.workloads]
        flavors = ", ".join(sorted({flavor for each in places for flavor in each["flavors"]})) or "none"
        where = f"In ClusterQueue {places[0]['clusterQueue']}, flavor {flavors}."
        return entry | {"outcome": "Starts", "message": where}
    if not isinstance(fact := state.engine.workloads.get(waiting[0]), WaitingWorkload):
        return entry | {"outcome": "Waits", "message": "It is deactivated, or its admission is gated."}
    told = describe(state, fact)
    some = f"{entry['starts']:,} of its {len(job.workloads):,} Workloads would start. The next: "
    message = (some if entry["starts"] else "") + told["summary"]
    return entry | {"outcome": "Waits", "message": message, "details": told["details"]}


def _start(fact: ReservedWorkload) -> Json:
    return {"clusterQueue": fact.cluster_queue, "flavors": sorted({flavor for flavor, _ in fact.usage})}


def _masked(eviction: Json, now: float, only: str) -> Json:
    hidden = only and split_key(eviction.get("preemptor", ""))[0] != only
    shown = {name: value for name, value in eviction.items() if name != "time" and not (hidden and name == "preemptor")}
    return shown | ({"time": format_time(eviction["time"])} if eviction["time"] > now else {})


def _listed(entries: dict[str, Json], only: str) -> list[Json]:
    places = sorted(place for key in entries if (place := (*split_key(key), key))[0] == only or not only)
    return [{"namespace": namespace, "name": name, **entries[key]} for namespace, name, key in places[:MOST_LISTED]]


def _waits(waiting: Iterable[WaitingWorkload], before: _Course, after: _Course, only: str) -> Iterator[Json]:
    """By LocalQueue, for the Workloads that have a start in both futures."""
    shifts = defaultdict(list)
    for fact in waiting:
        queue = fact.local_queue if not only or split_key(fact.key)[0] == only else ""
        shifts[queue].append(after.starts.get(fact.key, math.nan) - before.starts.get(fact.key, math.nan))
    for queue, moves in sorted(shifts.items()):
        known = [each for each in moves if not math.isnan(each)]
        entry = {
            "sooner": sum(each <= -1 for each in known),
            "later": sum(each >= 1 for each in known),
            "unchanged": sum(abs(each) < 1 for each in known),
            "unknown": len(moves) - len(known),
        }
        entry |= {"meanShiftSeconds": round(statistics.fmean(known))} if known else {}
        yield {"localQueue": queue, **entry} if queue else entry


def _all_excess(engine: Engine) -> list[tuple[str, QuotaExcess]]:
    queues = [
        (f"ClusterQueue {name}", engine.queues.cluster_queue(name)) for name in engine.queues.cluster_queue_names()
    ]
    cohorts = [
        (f"Cohort {name}", figures) for name in engine.queues.cohort_names() if (figures := engine.queues.cohort(name))
    ]
    return [(where, excess) for group in (queues, cohorts) for where, figures in group for excess in figures.excess]

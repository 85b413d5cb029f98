"""This module has the naive scheduler's searches for victims. Each returns a list of (Workload, cause)."""

from kueue.scheduler.model.decisions import PreemptionCause
from kueue.scheduler.model.inputs import FairSharingStrategy, PreemptionPolicy
from tests.scheduler.support.naive_quota import loads


def candidates(quotas, reserved, head, contested, spared):
    def permitted(workload):
        preemption, ours = head.queue.preemption, head.workload
        policy = preemption.within_queue if workload.cluster_queue == head.queue.name else preemption.reclaim
        return {
            PreemptionPolicy.NEVER: False,
            PreemptionPolicy.LOWER_PRIORITY: workload.priority < ours.priority,
            PreemptionPolicy.LOWER_OR_NEWER_EQUAL_PRIORITY: (workload.priority, -workload.queued_at)
            < (ours.priority, -ours.queued_at),
            PreemptionPolicy.ANY: True,
        }[policy]

    root = quotas.path(head.queue.name)[-1]
    found = [f for f in reserved if contested & f.usage.keys() and quotas.path(f.cluster_queue)[-1] == root]
    return sorted(
        (workload for workload in found if permitted(workload) and workload.key not in spared), key=victim_order
    )


def victim_order(workload):
    return not workload.evicted, workload.priority, -workload.reserved_at, workload.uid


def find_victims(quotas, reserved, head, usage, contested, strategies):
    """Search again and again, each time without the victims of other queues that must not be evicted."""
    spared = set()
    while True:
        if strategies:
            victims = fair_victims(quotas, reserved, head, usage, contested, strategies, spared)
        else:
            victims = classic_victims(quotas, reserved, head, usage, contested, spared)
        after = [*remaining(reserved, victims), (head.queue.name, usage)]
        wrong = {
            workload.key
            for workload, _ in victims
            if workload.cluster_queue != head.queue.name
            and not workload.evicted
            and (
                is_within_nominal(quotas, reserved, workload, contested)
                or would_preempt_back(quotas, after, workload, head, usage, strategies)
            )
        }
        if not wrong:
            return victims
        spared |= wrong


def is_within_nominal(quotas, reserved, victim, contested):
    kept = loads(workload for workload in reserved if victim_order(workload) >= victim_order(victim))
    return not quotas.borrows(victim.cluster_queue, contested & victim.usage.keys(), kept)


def would_preempt_back(quotas, after, victim, head, usage, strategies):
    name, rules = victim.cluster_queue, quotas.specs[victim.cluster_queue].preemption
    outranks = victim.priority > head.workload.priority
    if rules.reclaim is PreemptionPolicy.NEVER or not (rules.reclaim is PreemptionPolicy.ANY or outranks):
        return False
    both, shared = [*after, (name, victim.usage)], victim.usage.keys() & usage.keys()
    contested = [
        flavor_resource for flavor_resource in shared if quotas.available(name, flavor_resource, both) < 0
    ] or shared
    ours, theirs = apart(quotas, name, head.queue.name), apart(quotas, head.queue.name, name)
    if not all(quotas.borrows(node, contested, both) for node in theirs):
        return False
    if not strategies:
        low_enough = rules.max_priority_threshold is None or head.workload.priority <= rules.max_priority_threshold
        within_quota = any(not quotas.borrows(node, victim.usage, both) for node in ours)
        return within_quota or (rules.while_borrowing and outranks and low_enough)
    share, without_head = quotas.share(ours[-1], both), [*after[:-1], (name, victim.usage)]
    return (
        not quotas.borrows(name, contested, both)
        or (FairSharingStrategy.INITIAL_SHARE in strategies and share < quotas.share(theirs[-1], both))
        or (FairSharingStrategy.FINAL_SHARE in strategies and share <= quotas.share(theirs[-1], without_head))
    )


def remaining(reserved, victims):
    gone = {workload.key for workload, _ in victims}
    return loads(workload for workload in reserved if workload.key not in gone)


def minimal(victims, fits):
    for victim in reversed(victims[:-1]):
        fewer = [each for each in victims if each is not victim]
        victims = fewer if fits(fewer) else victims
    return victims


def apart(quotas, name, other):
    """The way up from `name` to just below its common ancestor with `other`."""
    return [node for node in quotas.path(name) if node not in quotas.path(other)]


def kind(quotas, name, usage, load, workload):
    if workload.cluster_queue == name:
        return "S"
    asked = dict(usage)
    for node in apart(quotas, name, workload.cluster_queue):
        if all(
            quotas.usage(node, flavor_resource, load) + x <= quotas.quota(node, flavor_resource)
            for flavor_resource, x in asked.items()
        ):
            return "H"
        asked = {
            flavor_resource: max(0, x - quotas.room(node, flavor_resource, load))
            for flavor_resource, x in asked.items()
        }
    return "P"


def classic_victims(quotas, reserved, head, usage, contested, spared):
    name, rules, load = head.queue.name, head.queue.preemption, loads(reserved)

    def borrowing(workload, load):
        return all(quotas.borrows(node, contested, load) for node in apart(quotas, workload.cluster_queue, name))

    def usable(workload):
        threshold = workload.priority if rules.max_priority_threshold is None else rules.max_priority_threshold
        return rules.while_borrowing and workload.priority < head.workload.priority and workload.priority <= threshold

    def attempt(may_borrow):
        def fits(victims):
            left = remaining(reserved, victims)
            return quotas.fits(name, usage, left) and (
                may_borrow or not quotas.borrows(name, usage, [*left, (name, usage)])
            )

        victims = []
        for workload, each in found:
            if borrowing(workload, remaining(reserved, victims)) and not (
                may_borrow and each == "P" and not usable(workload)
            ):
                cause = (
                    PreemptionCause.RECLAIM_WHILE_BORROWING
                    if each == "P" and usable(workload)
                    else PreemptionCause.RECLAMATION
                )
                victims.append((workload, PreemptionCause.IN_CLUSTER_QUEUE if each == "S" else cause))
                if fits(victims):
                    return without_those_that_fit(minimal(victims, fits))
        return []

    def without_those_that_fit(victims):
        for victim in reversed(victims):
            fewer = [each for each in victims if each is not victim]
            victims = fewer if quotas.fits(name, usage, remaining(reserved, fewer)) else victims
        return victims

    found = [
        (workload, kind(quotas, name, usage, load, workload))
        for workload in candidates(quotas, reserved, head, contested, spared)
        if borrowing(workload, load)
    ]
    found.sort(key=lambda each: (not each[0].evicted, each[1]))
    kinds = {each for _, each in found}
    at_nominal = any(
        quotas.usage(name, flavor_resource, load) >= quotas.quota(name, flavor_resource)
        for flavor_resource in contested
    )
    if kinds <= {"S"} or (at_nominal and not rules.while_borrowing):
        return attempt(True)
    first = rules.while_borrowing or "H" in kinds
    return attempt(first) or attempt(not first)


def pick(quotas, name, load, node, pool):
    """The candidates of the queue that is reached by descending to the highest share."""
    if quotas.is_queue(node):
        return [workload for workload in pool if workload.cluster_queue == node]
    options = []
    for child in quotas.children(node):
        if (workloads := pick(quotas, name, load, child, pool)) and (
            quotas.share(child, load)[1] or child in quotas.path(name)
        ):
            first = workloads[0]
            tie = (first.evicted, first.cluster_queue != name, -pool.index(first))
            options.append((quotas.share(child, load), not quotas.is_queue(child), tie, workloads))
    return max(options)[-1] if options else []


def fair_victims(quotas, reserved, head, usage, contested, strategies, spared):
    name, victims = head.queue.name, []

    def share(node, victims):
        return quotas.share(node, [*remaining(reserved, victims), (name, usage)])

    def fits(victims):
        return quotas.fits(name, usage, remaining(reserved, victims))

    def sides(workload):
        return apart(quotas, name, workload.cluster_queue)[-1], apart(quotas, workload.cluster_queue, name)[-1]

    def passes(strategy, workload):
        ours, theirs = sides(workload)
        if strategy is FairSharingStrategy.INITIAL_SHARE:
            return share(ours, victims) < share(theirs, victims)
        return share(ours, victims) <= share(theirs, [*victims, (workload, None)])

    def highest(pool):
        return pick(quotas, name, [*remaining(reserved, victims), (name, usage)], root, pool)

    root, load = quotas.path(name)[-1], loads(reserved)
    pool = candidates(quotas, reserved, head, contested, spared)
    pool = [f for f in pool if f.cluster_queue == name or quotas.borrows(f.cluster_queue, contested, load)]
    entitled = not quotas.borrows(name, contested, [*load, (name, usage)])
    ranked, set_aside = list(pool), []
    while not fits(victims) and (workloads := highest(pool)):
        for workload in workloads:
            pool.remove(workload)
            cause = PreemptionCause.RECLAMATION if entitled else PreemptionCause.FAIR_SHARING
            if workload.cluster_queue == name or entitled or passes(strategies[0], workload):
                victims.append(
                    (workload, PreemptionCause.IN_CLUSTER_QUEUE if workload.cluster_queue == name else cause)
                )
                break
            set_aside.append(workload)
    set_aside.sort(key=ranked.index)
    while len(strategies) > 1 and not fits(victims) and (workloads := highest(set_aside)):
        set_aside = [workload for workload in set_aside if workload not in workloads]
        victims += (
            [(workloads[0], PreemptionCause.FAIR_SHARING)]
            if passes(FairSharingStrategy.INITIAL_SHARE, workloads[0])
            else []
        )
    victims = minimal(victims, fits) if fits(victims) else []
    tested = [sides(workload) for workload, cause in victims if cause is PreemptionCause.FAIR_SHARING]
    return victims if all(share(ours, victims) <= quotas.share(theirs, load) for ours, theirs in tested) else []

"""The naive scheduler's searches for victims. Each gives a list of (reservation, cause)."""

from kueue.scheduler.model.decisions import PreemptionCause
from kueue.scheduler.model.inputs import FairSharingStrategy, PreemptionPolicy
from tests.scheduler.support.naive_quota import loads


def candidates(quotas, reserved, head, contested, spared):
    def permitted(fact):
        preemption, ours = head.queue.preemption, head.fact
        policy = preemption.within_queue if fact.cluster_queue == head.queue.name else preemption.reclaim
        return {
            PreemptionPolicy.NEVER: False,
            PreemptionPolicy.LOWER_PRIORITY: fact.priority < ours.priority,
            PreemptionPolicy.LOWER_OR_NEWER_EQUAL_PRIORITY: (fact.priority, -fact.queued_at)
            < (ours.priority, -ours.queued_at),
            PreemptionPolicy.ANY: True,
        }[policy]

    root = quotas.path(head.queue.name)[-1]
    found = [f for f in reserved if contested & f.usage.keys() and quotas.path(f.cluster_queue)[-1] == root]
    return sorted((fact for fact in found if permitted(fact) and fact.key not in spared), key=victim_order)


def victim_order(fact):
    return not fact.evicted, fact.priority, -fact.reserved_at, fact.uid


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
            fact.key
            for fact, _ in victims
            if fact.cluster_queue != head.queue.name
            and not fact.evicted
            and (
                is_within_nominal(quotas, reserved, fact, contested)
                or would_preempt_back(quotas, after, fact, head, usage, strategies)
            )
        }
        if not wrong:
            return victims
        spared |= wrong


def is_within_nominal(quotas, reserved, victim, contested):
    kept = loads(fact for fact in reserved if victim_order(fact) >= victim_order(victim))
    return not quotas.borrows(victim.cluster_queue, contested & victim.usage.keys(), kept)


def would_preempt_back(quotas, after, victim, head, usage, strategies):
    name, rules = victim.cluster_queue, quotas.specs[victim.cluster_queue].preemption
    outranks = victim.priority > head.fact.priority
    if rules.reclaim is PreemptionPolicy.NEVER or not (rules.reclaim is PreemptionPolicy.ANY or outranks):
        return False
    both, shared = [*after, (name, victim.usage)], victim.usage.keys() & usage.keys()
    contested = [pair for pair in shared if quotas.available(name, pair, both) < 0] or shared
    ours, theirs = apart(quotas, name, head.queue.name), apart(quotas, head.queue.name, name)
    if not all(quotas.borrows(node, contested, both) for node in theirs):
        return False
    if not strategies:
        low_enough = rules.max_priority_threshold is None or head.fact.priority <= rules.max_priority_threshold
        within_quota = any(not quotas.borrows(node, victim.usage, both) for node in ours)
        return within_quota or (rules.while_borrowing and outranks and low_enough)
    share, without_head = quotas.share(ours[-1], both), [*after[:-1], (name, victim.usage)]
    return (
        not quotas.borrows(name, contested, both)
        or (FairSharingStrategy.INITIAL_SHARE in strategies and share < quotas.share(theirs[-1], both))
        or (FairSharingStrategy.FINAL_SHARE in strategies and share <= quotas.share(theirs[-1], without_head))
    )


def remaining(reserved, victims):
    gone = {fact.key for fact, _ in victims}
    return loads(fact for fact in reserved if fact.key not in gone)


def minimal(victims, fits):
    for victim in reversed(victims[:-1]):
        fewer = [each for each in victims if each is not victim]
        victims = fewer if fits(fewer) else victims
    return victims


def apart(quotas, name, other):
    """The way up from `name` to just below its common ancestor with `other`."""
    return [node for node in quotas.path(name) if node not in quotas.path(other)]


def kind(quotas, name, usage, load, fact):
    if fact.cluster_queue == name:
        return "S"
    asked = dict(usage)
    for node in apart(quotas, name, fact.cluster_queue):
        if all(quotas.usage(node, pair, load) + x <= quotas.quota(node, pair) for pair, x in asked.items()):
            return "H"
        asked = {pair: max(0, x - quotas.room(node, pair, load)) for pair, x in asked.items()}
    return "P"


def classic_victims(quotas, reserved, head, usage, contested, spared):
    name, rules, load = head.queue.name, head.queue.preemption, loads(reserved)

    def borrowing(fact, load):
        return all(quotas.borrows(node, contested, load) for node in apart(quotas, fact.cluster_queue, name))

    def usable(fact):
        threshold = fact.priority if rules.max_priority_threshold is None else rules.max_priority_threshold
        return rules.while_borrowing and fact.priority < head.fact.priority and fact.priority <= threshold

    def attempt(may_borrow):
        def fits(victims):
            left = remaining(reserved, victims)
            return quotas.fits(name, usage, left) and (
                may_borrow or not quotas.borrows(name, usage, [*left, (name, usage)])
            )

        victims = []
        for fact, each in found:
            if borrowing(fact, remaining(reserved, victims)) and not (may_borrow and each == "P" and not usable(fact)):
                cause = (
                    PreemptionCause.RECLAIM_WHILE_BORROWING
                    if each == "P" and usable(fact)
                    else PreemptionCause.RECLAMATION
                )
                victims.append((fact, PreemptionCause.IN_CLUSTER_QUEUE if each == "S" else cause))
                if fits(victims):
                    return without_those_that_fit(minimal(victims, fits))
        return []

    def without_those_that_fit(victims):
        for victim in reversed(victims):
            fewer = [each for each in victims if each is not victim]
            victims = fewer if quotas.fits(name, usage, remaining(reserved, fewer)) else victims
        return victims

    found = [
        (fact, kind(quotas, name, usage, load, fact))
        for fact in candidates(quotas, reserved, head, contested, spared)
        if borrowing(fact, load)
    ]
    found.sort(key=lambda each: (not each[0].evicted, each[1]))
    kinds = {each for _, each in found}
    at_nominal = any(quotas.usage(name, pair, load) >= quotas.quota(name, pair) for pair in contested)
    if kinds <= {"S"} or (at_nominal and not rules.while_borrowing):
        return attempt(True)
    first = rules.while_borrowing or "H" in kinds
    return attempt(first) or attempt(not first)


def pick(quotas, name, load, node, pool):
    """The candidates of the queue that is reached by descending to the highest share."""
    if quotas.is_queue(node):
        return [fact for fact in pool if fact.cluster_queue == node]
    options = []
    for child in quotas.children(node):
        if (facts := pick(quotas, name, load, child, pool)) and (
            quotas.share(child, load)[1] or child in quotas.path(name)
        ):
            first = facts[0]
            tie = (first.evicted, first.cluster_queue != name, -pool.index(first))
            options.append((quotas.share(child, load), not quotas.is_queue(child), tie, facts))
    return max(options)[-1] if options else []


def fair_victims(quotas, reserved, head, usage, contested, strategies, spared):
    name, victims = head.queue.name, []

    def share(node, victims):
        return quotas.share(node, [*remaining(reserved, victims), (name, usage)])

    def fits(victims):
        return quotas.fits(name, usage, remaining(reserved, victims))

    def sides(fact):
        return apart(quotas, name, fact.cluster_queue)[-1], apart(quotas, fact.cluster_queue, name)[-1]

    def passes(strategy, fact):
        ours, theirs = sides(fact)
        if strategy is FairSharingStrategy.INITIAL_SHARE:
            return share(ours, victims) < share(theirs, victims)
        return share(ours, victims) <= share(theirs, [*victims, (fact, None)])

    def highest(pool):
        return pick(quotas, name, [*remaining(reserved, victims), (name, usage)], root, pool)

    root, load = quotas.path(name)[-1], loads(reserved)
    pool = candidates(quotas, reserved, head, contested, spared)
    pool = [f for f in pool if f.cluster_queue == name or quotas.borrows(f.cluster_queue, contested, load)]
    entitled = not quotas.borrows(name, contested, [*load, (name, usage)])
    ranked, set_aside = list(pool), []
    while not fits(victims) and (facts := highest(pool)):
        for fact in facts:
            pool.remove(fact)
            cause = PreemptionCause.RECLAMATION if entitled else PreemptionCause.FAIR_SHARING
            if fact.cluster_queue == name or entitled or passes(strategies[0], fact):
                victims.append((fact, PreemptionCause.IN_CLUSTER_QUEUE if fact.cluster_queue == name else cause))
                break
            set_aside.append(fact)
    set_aside.sort(key=ranked.index)
    while len(strategies) > 1 and not fits(victims) and (facts := highest(set_aside)):
        set_aside = [fact for fact in set_aside if fact not in facts]
        victims += (
            [(facts[0], PreemptionCause.FAIR_SHARING)] if passes(FairSharingStrategy.INITIAL_SHARE, facts[0]) else []
        )
    victims = minimal(victims, fits) if fits(victims) else []
    tested = [sides(fact) for fact, cause in victims if cause is PreemptionCause.FAIR_SHARING]
    return victims if all(share(ours, victims) <= quotas.share(theirs, load) for ours, theirs in tested) else []

"""A slow scheduler that shares no code with the engine, and keeps no totals: it recounts everything when asked.

It has no holds and does not notice circles. It takes the queues, cohorts and flavors once, before any Workload.
"""

from collections import Counter
from dataclasses import dataclass, field, replace

from kueue.scheduler.model.decisions import Admit, PodSetAssignment, Preempt, ScheduleResult, Victim
from kueue.scheduler.model.inputs import PreemptionPolicy, ReservedWorkload, WaitingWorkload
from tests.scheduler.support.naive_preemption import find_victims
from tests.scheduler.support.naive_quota import Quotas, loads

FIT, RECLAIM, PREEMPT, NO_VICTIMS, NO_FIT = range(5)


@dataclass
class Head:
    fact: WaitingWorkload
    queue: object
    pod_sets: list = field(default_factory=list)
    usage: Counter = field(default_factory=Counter)
    contested: set = field(default_factory=set)
    level: int = 0
    possible: bool = True
    resume: dict = field(default_factory=dict)
    victims: list = field(default_factory=list)

    @property
    def viable(self):
        return self.possible and (not self.contested or self.victims)


class Naive:
    def __init__(self, options):
        self.options = options
        self.quotas = Quotas()
        self.flavors = {}
        self.has_work = False
        self.workloads = {}
        self.parked = set()  # Of twins.
        self.sticky = {}
        self.resume = {}  # Key -> (where the scans start, its queue's attempts and changes at the time)
        self.attempts = Counter()
        self.changes = Counter()
        self.wakes = set()  # Roots.
        self.echoes = set()
        self.seen = set()

    def set_flavor(self, flavor):
        self.flavors[flavor.name] = flavor

    def set_local_queue(self, local_queue):
        assert local_queue.key == f"ns/{local_queue.cluster_queue}"

    def set_cohort(self, cohort):
        self.quotas.specs[cohort.name] = cohort

    set_cluster_queue = set_cohort

    def workload(self, key):
        return self.workloads.get(key)

    def queue_of(self, fact):
        return self.quotas.specs[fact.local_queue.partition("/")[2]]

    def set_workload(self, fact):
        before = self.workloads.get(fact.key)
        if isinstance(fact, WaitingWorkload) and isinstance(before, ReservedWorkload):
            self.remove_workload(fact.key)
        self.workloads[fact.key] = fact
        self.touch(fact)

    def remove_workload(self, key):
        fact = self.workloads.pop(key)
        self.wakes.add(self.quotas.path(self.queue_of(fact).name)[-1])
        self.leave_queue(key)
        self.touch(fact)
        self.parked &= {self.twins(each) for each in self.workloads.values() if isinstance(each, WaitingWorkload)}

    def leave_queue(self, key):
        self.resume.pop(key, None)
        self.sticky = {queue: sticky for queue, sticky in self.sticky.items() if sticky != key}

    def touch(self, fact):
        path = self.quotas.path(self.queue_of(fact).name)
        self.changes[path[0]] += isinstance(fact, ReservedWorkload)
        self.has_work = True
        self.seen.clear()
        if len(path) > 2 and not getattr(fact, "evicted", False):
            self.echoes.add(path[-1])

    def twins(self, fact):
        return (self.queue_of(fact).name, fact.priority, fact.pod_sets)

    def reserved(self):
        return [fact for fact in self.workloads.values() if isinstance(fact, ReservedWorkload)]

    def heads(self):
        ready = [
            f for f in self.workloads.values() if isinstance(f, WaitingWorkload) and self.twins(f) not in self.parked
        ]
        ready.sort(key=lambda f: (f.key not in self.sticky.values(), -f.priority, f.queued_at, f.uid), reverse=True)
        return list({self.queue_of(fact).name: fact for fact in ready}.values())

    def decide(self, now, max_cycles):
        heads, self.has_work = self.heads(), False
        state = repr(sorted((fact.key, self.resume.get(fact.key, [{}])[0]) for fact in heads))
        decisions, more = [], True
        if heads and state not in self.seen:
            self.seen.add(state)
            decisions = self.cycle([self.nominate(fact) for fact in heads], now)
        else:
            more = self.wake()
        return ScheduleResult(tuple(decisions), more, None, 0, 0, {})

    def wake(self):
        roots = self.wakes or self.echoes
        queues = {name for name in self.quotas.specs if self.quotas.path(name)[-1] in roots}
        if not self.wakes:
            self.changes.update(queues)
        self.parked = {twins for twins in self.parked if twins[0] not in queues}
        self.seen.clear()
        roots.clear()
        return bool(queues)

    def nominate(self, fact):
        queue = self.queue_of(fact)
        self.attempts[queue.name] += 1
        starts, attempts, changes = self.resume.pop(fact.key, ({}, 0, 0))
        if self.attempts[queue.name] > attempts + 1 and self.changes[queue.name] != changes:
            starts = {}
        best = self.assign(fact, [each.count for each in fact.pod_sets], starts)
        spare = [each.count - (each.min_count or each.count) for each in fact.pod_sets]
        low, high = 0, 0 if best.viable or not any(spare) else sum(spare) + 1
        while low < high:
            step = (low + high) // 2
            counts = [each.count - cut * step // sum(spare) for each, cut in zip(fact.pod_sets, spare, strict=True)]
            head = self.assign(fact, counts, starts)
            best, low, high = (head, low, step) if head.viable else (best, step + 1, high)
        return best

    def assign(self, fact, counts, starts):
        head = Head(fact, self.queue_of(fact))
        for pod_set, count in zip(fact.pod_sets, counts, strict=True):
            asked = {resource: amount * count for resource, amount in pod_set.requests}
            flavors, resume = {}, {}
            for group in head.queue.resource_groups:
                wanted = {resource: asked[resource] for resource in asked if resource in group.resources}
                if not wanted:
                    continue
                flavor, following = self.scan(head, group, wanted, starts.get((pod_set.name, group.resources), 0))
                if flavor is None:
                    return replace(head, possible=False, usage=Counter())
                flavors |= dict.fromkeys(wanted, flavor)
                resume |= {(pod_set.name, group.resources): following} if following else {}
            head.resume |= resume
            head.pod_sets.append(PodSetAssignment(pod_set.name, count, flavors, asked))
        if head.contested:
            head.victims = self.search(head, head.usage, head.contested)
        return head

    def scan(self, head, group, wanted, start):
        rules = head.queue.fungibility

        def badness(verdict):
            return (max(verdict[0], PREEMPT), *(verdict[::-1] if rules.prefer_preemption else verdict))

        tried, following = [], 0
        for index, flavor in list(enumerate(group.flavors))[start:]:
            verdicts = {(flavor, name): self.judge(head, (flavor, name), amount) for name, amount in wanted.items()}
            outcome, level = worst = max(verdicts.values(), key=badness)
            tried.append((worst, flavor, verdicts))
            good_enough = outcome == FIT or (outcome < NO_VICTIMS and not rules.next_when_preempting)
            if good_enough and not (level and rules.next_when_borrowing):
                tried, following = tried[-1:], (index + 1) % len(group.flavors)
                break
        worst, flavor, verdicts = min(tried, key=lambda each: badness(each[0]))
        if worst[0] == NO_FIT:
            return None, 0
        for pair, (outcome, level) in verdicts.items():
            head.usage[pair] += wanted[pair[1]]
            head.level = max(head.level, level)
            head.contested |= {pair} if outcome != FIT else set()
        return flavor, following

    def judge(self, head, pair, amount):
        quotas, name, load = self.quotas, head.queue.name, loads(self.reserved())
        amount += head.usage[pair]
        if amount > quotas.ceiling(name, pair):
            return NO_FIT, 0
        holder = quotas.holder(name, pair, amount, load)
        if amount <= quotas.available(name, pair, load):
            return FIT, quotas.height(holder)
        preemption = head.queue.preemption
        reclaims_fairly = self.options.fair_sharing and preemption.reclaim is not PreemptionPolicy.NEVER
        entitled = amount <= quotas.own(name, pair).nominal or quotas.parent(holder)
        if not (entitled or preemption.while_borrowing or reclaims_fairly):
            return NO_FIT, 0
        victims = [fact for fact, _ in self.search(head, {pair: amount}, {pair})]
        if not victims:
            return NO_VICTIMS, quotas.height(holder)
        left = loads(fact for fact in self.reserved() if fact not in victims)
        outcome = PREEMPT if any(fact.cluster_queue == name for fact in victims) else RECLAIM
        return outcome, quotas.height(quotas.holder(name, pair, amount, left))

    def search(self, head, usage, contested):
        return find_victims(self.quotas, self.reserved(), head, usage, contested, self.options.fair_sharing)

    def first(self, heads, claims):
        if not self.options.fair_sharing:
            return min(heads, key=lambda head: (head.level, -head.fact.priority, head.fact.queued_at))
        load = loads(self.reserved()) + claims

        def standing(child, head):
            with_it = [*load, (head.queue.name, head.usage)]
            borrows = self.quotas.borrows(child, head.usage, with_it)
            return borrows, self.quotas.share(child, with_it), -head.fact.priority, head.fact.queued_at

        def winner(name):
            entrants = [(child, head) for child in self.quotas.children(name) if (head := winner(child))]
            own = next((head for head in heads if head.queue.name == name), None)
            return min(entrants, key=lambda each: standing(*each))[1] if entrants else own

        return winner(self.quotas.path(heads[0].queue.name)[-1])

    def cycle(self, heads, now):
        decisions, claims, kept, gone = [], [], [], set()
        while heads:
            head = self.first(heads, claims + kept)
            heads.remove(head)
            name, own = head.queue.name, {fact.key for fact, _ in head.victims}
            left = loads(fact for fact in self.reserved() if fact.key not in gone | own) + claims
            borrows = self.quotas.borrows(name, head.usage, [*left, (name, head.usage)])
            if borrows or head.queue.preemption.reclaim is not PreemptionPolicy.ANY:
                left += kept
            if not head.viable:
                kept += self.refuse(head)
            elif own & gone or not self.quotas.fits(name, head.usage, left):
                self.resume[head.fact.key] = (head.resume, self.attempts[name], self.changes[name])
            elif own or not self.quotas.fits(name, head.usage, loads(self.reserved())):
                claims.append((name, head.usage))
                gone |= own
                decisions += self.preempt(head) if own else []
            else:
                decisions.append(self.admit(head, now))
        return decisions

    def refuse(self, head):
        name, kept = head.queue.name, {}
        self.resume[head.fact.key] = (head.resume, self.attempts[name], self.changes[name])
        if not head.resume and not head.queue.strict_fifo:
            self.parked.add(self.twins(head.fact))
        for pair, amount in head.usage.items():
            own, used = self.quotas.own(name, pair), self.quotas.usage(name, pair, loads(self.reserved()))
            extra = own.borrowing_limit if head.level else 0
            kept[pair] = amount if extra is None else max(0, min(amount, own.nominal + extra - used))
        return [] if head.queue.preemption.reclaim is PreemptionPolicy.ANY else [(name, kept)]

    def preempt(self, head):
        if not head.queue.strict_fifo:
            self.sticky[head.queue.name] = head.fact.key
        fresh = [(fact, cause) for fact, cause in head.victims if not fact.evicted]
        for fact, _ in fresh:
            self.set_workload(replace(fact, evicted=True))
        victims = tuple(Victim(fact.key, fact.cluster_queue, cause) for fact, cause in fresh)
        return [Preempt(head.fact.key, head.queue.name, victims)] if victims else []

    def admit(self, head, now):
        fact, name = head.fact, head.queue.name
        self.leave_queue(fact.key)
        self.set_workload(
            ReservedWorkload(fact.key, fact.uid, fact.local_queue, name, fact.priority, fact.queued_at, now, head.usage)
        )
        return Admit(fact.key, name, tuple(head.pod_sets))

"""What one head would need, were it alone: its flavors, its victims and, if it must shrink, its size."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from kueue.scheduler import future
from kueue.scheduler.assignment import Assignment, Resume
from kueue.scheduler.decisions import PodSetAssignment
from kueue.scheduler.facts import Flavor, Options, Pair, PodSet, Policy, Usage
from kueue.scheduler.flavors import NO_FIT, Outcome, Scan, Verdict
from kueue.scheduler.future import Limits
from kueue.scheduler.line import Entry
from kueue.scheduler.precedence import Contender, could_preempt
from kueue.scheduler.quota import Sketch
from kueue.scheduler.reasons import NoFit
from kueue.scheduler.records import Hold, Queue
from kueue.scheduler.shapes import PODS, fewest, totals
from kueue.scheduler.topology.policy import Placer, Trial, postpone
from kueue.scheduler.topology.siting import Ask
from kueue.scheduler.victims import Claim, Scene, Target, without


@dataclass(slots=True)
class Nomination:
    entry: Entry
    queue: Queue
    assignment: Assignment
    targets: Sequence[Target] = ()
    asks: Sequence[Ask] = ()  # What its sites were found for.
    behind: bool = False  # It is not its queue's head, and may only fill a gap.

    @property
    def viable(self) -> bool:
        """It fits, at once or when its victims have gone."""
        return self.assignment.possible and (not self.assignment.contested or bool(self.targets))

    @property
    def had_no_choice(self) -> bool:
        """Of flavor, size, nodes or time, and it lacks one resource. Only its victims were to be found."""
        assignment, shape = self.assignment, self.entry.shape
        one_flavor = assignment.first_choice and not assignment.resume
        one_size = len(shape.pod_sets) == 1 and shape.pod_sets[0].min_count is None
        return one_flavor and one_size and len(assignment.contested) == 1 and not (self.asks or self.queue.tree.timed)

    @property
    def is_promised(self) -> bool:
        held = future.standing(self.queue)
        return held is not None and held.firm and held.fact.key == self.entry.fact.key


def kept_from_borrowers(head: Nomination) -> dict[Pair, int]:
    """What a head that cannot start waits for and could not take back later, unless a reservation keeps it."""
    if not head.assignment.possible or head.queue.spec.preemption.reclaim is Policy.ANY or head.is_promised:
        return {}
    kept = {}
    for pair, amount in head.assignment.usage.items():
        account = head.queue.accounts[pair]
        limit = account.cap if head.assignment.level else account.nominal
        kept[pair] = amount if limit is None else max(0, min(amount, limit - account.usage))
    return kept


def pod_set_assignments(head: Nomination) -> tuple[PodSetAssignment, ...]:
    assignment, group_of = head.assignment, head.queue.group_of
    result, sites = [], {site.pod_set: site for site in assignment.sites}
    for index, pod_set in enumerate(head.entry.shape.pod_sets):
        name, count, chosen = pod_set.name, assignment.counts[index], assignment.flavors[index]
        usage = totals(pod_set, count, PODS in group_of)
        if usage.keys() != chosen.keys():
            usage = {resource: amount for resource, amount in usage.items() if resource in chosen}
            chosen = {resource: chosen[resource] for resource in usage}
        result.append(PodSetAssignment(name, count, chosen, usage, sites.get(name), name in assignment.delayed))
    return tuple(result)


class Sharing(Protocol):
    """How the queues of a tree take turns, and take from each other."""

    def order(self, heads: list[Nomination], usage: Sketch) -> Iterator[Nomination]: ...

    def preempts_while_borrowing(self, queue: Queue) -> bool: ...

    def victims(self, claim: Claim) -> list[Target]: ...


@dataclass(slots=True)
class Nominator:
    options: Options
    flavors: Mapping[str, Flavor]
    sharing: Sharing
    placer: Placer

    def nominate(self, scene: Scene, entry: Entry, queue: Queue, resume: Resume = ()) -> Nomination:
        shape = entry.shape
        if queue.tree.timed and (limits := future.limits(queue, entry.fact, scene.now)):
            return _Attempt(self, scene, entry, queue, resume, limits).largest()
        plain = not resume
        if (last := shape.last_fit) is not None and not resume:
            level = _level_of_fit(last, queue, scene.usage)
            if level == last.level:
                return Nomination(entry, queue, last)
            plain = level is not None  # Otherwise its first choice has no room.
        plain = plain and len(shape.pod_sets) == 1 and not (shape.located or self.placer.in_use)
        if plain and (first := self._first_choice(shape.pod_sets[0], queue, scene.usage)):
            full = Nomination(entry, queue, first)
        else:
            attempt = _Attempt(self, scene, entry, queue, resume)
            if not (full := attempt.in_full()).viable:
                return attempt.shrunk() or full
        if not resume and _is_repeatable(full.assignment, queue):
            shape.last_fit = full.assignment
        return full

    def fit(self, scene: Scene, entry: Entry, queue: Queue, limits: Limits | None) -> Nomination:
        """Without preempting, and through all the flavors at once where a head would take several cycles."""
        tried: set[Resume] = set()
        resume: Resume = ()
        while True:
            head = _Attempt(self, scene, entry, queue, resume, limits, preempts=False).largest()
            tried.add(resume)
            if head.viable or (resume := head.assignment.resume) in tried:
                return head

    def as_held(self, scene: Scene, hold: Hold, stopping: list[Target], any_flavor: bool = False) -> Nomination:
        """Nominate a preemptor for what is held for it, with no victims but those that are still stopping."""
        entry, queue = hold.entry, hold.queue
        limits = future.limits(queue, entry.fact, scene.now) if queue.tree.timed else None
        only = () if any_flavor else {flavor for flavor, _ in hold.usage}
        return _Attempt(self, scene, entry, queue, (), limits, stopping=stopping, only=only).at(list(hold.counts))

    def victims(self, claim: Claim) -> list[Target]:
        """Search for victims, and search again without those of other queues that it would be wrong to evict.

        These are the ones that would preempt the claimant as soon as it had started, and the ones that do not borrow.
        """
        claimant = Contender(claim.entry.fact, claim.queue, claim.usage)
        while True:
            targets = self.sharing.victims(claim)
            rivals = [
                Contender(each.fact, each.queue, each.fact.usage)
                for each in targets
                if each.queue is not claim.queue and not (each.fact.evicted or each.fact.idle_only)
            ]
            if not rivals:
                return targets
            others = without(claim.scene.usage, targets)
            wrong = {each.fact.key for each in rivals if could_preempt(self.options, others, each, claimant)}
            for queue in {each.queue for each in rivals}:
                wrong |= claim.within_nominal_quota(queue, {each.fact.key for each in rivals if each.queue is queue})
            if not wrong:
                return targets
            claim.spared |= wrong

    def _first_choice(self, pod_set: PodSet, queue: Queue, usage: Sketch) -> Assignment | None:
        return Scan(queue, self.flavors, self.options, usage, lambda *_: NO_FIT).first_choice(pod_set)

    def keeps_nodes(self, head: Nomination) -> bool:
        """Whether a head has sites now that those before it have taken theirs. They may be other ones."""
        victims = [target.fact.key for target in head.targets]
        with self.placer.trial(head.asks, head.entry, head.queue, ()) as trial:
            if trial.still_fits(head.assignment.sites, victims):
                return True
            if not self.options.replace_lost_sites or isinstance(found := trial.find(victims), NoFit):
                return False
        head.assignment.sites = found
        return True


def _is_repeatable(assignment: Assignment, queue: Queue) -> bool:
    """Whether a scan ends here whenever this fits at the same borrow level."""
    looks_further = assignment.level and queue.spec.fungibility.next_when_borrowing
    return assignment.first_choice and not (assignment.contested or assignment.sites or looks_further)


def _level_of_fit(assignment: Assignment, queue: Queue, usage: Sketch) -> int | None:
    level = 0
    for pair, amount in assignment.usage.items():
        account = queue.accounts[pair]
        if amount > usage.available(account):
            return None
        if (height := usage.holder(account, amount).height) > level:
            level = height
    return level


@dataclass(slots=True)
class _Attempt:
    nominator: Nominator
    scene: Scene
    entry: Entry
    queue: Queue
    resume: Resume
    limits: Limits | None = None
    preempts: bool = True
    stopping: list[Target] | None = None  # If these are given, they are the victims, and there is no search.
    only: Collection[str] = ()  # If any flavors are named, no others are tried.
    searched: dict[tuple[object, ...], list[Target]] = field(default_factory=dict)

    def largest(self) -> Nomination:
        full = self.in_full()
        return full if full.viable else self.shrunk() or full

    def in_full(self) -> Nomination:
        return self.at([pod_set.count for pod_set in self.entry.shape.pod_sets])

    def at(self, counts: list[int]) -> Nomination:
        nominator = self.nominator
        scan = Scan(
            self.queue, nominator.flavors, nominator.options, self.scene.usage, self._weigh, self.limits, self.only
        )
        assignment = scan.assign(self.entry.shape, counts, self.resume)
        nomination = Nomination(self.entry, self.queue, assignment)
        if assignment.possible and (self.nominator.placer.in_use or self.entry.shape.located):
            nomination.asks = self._asks(assignment)
        if nomination.asks:
            with self.nominator.placer.trial(nomination.asks, self.entry, self.queue, self.scene.gone) as trial:
                self._place(nomination, trial)
        elif assignment.possible and assignment.contested:
            nomination.targets = self._search(assignment.usage, assignment.contested)
        return nomination

    def _asks(self, assignment: Assignment) -> list[Ask]:
        asks = self.nominator.placer.asks(self.entry.shape, assignment.counts, assignment.flavors)
        if isinstance(asks, NoFit):
            assignment.rule_out(asks)
            return []
        return postpone(asks, assignment, self.queue)

    def _place(self, head: Nomination, trial: Trial) -> None:
        """Where quota suffices and the nodes do not, everything that it asks of their flavors is contested."""
        assignment = head.assignment
        if isinstance(found := trial.find(), NoFit):
            if hopeless := self.nominator.placer.could_ever(head.asks):
                assignment.rule_out(hopeless)
                return
            placing = {ask.flavor.name for ask in head.asks}
            wanted = (pair for pair in assignment.usage if pair[0] in placing)
            assignment.contested = tuple(dict.fromkeys((*assignment.contested, *wanted)))
            assignment.shortage = assignment.shortage or found
        if assignment.contested and self.preempts:
            claim = self._claim(assignment.usage, assignment.contested, trial.lands)
            head.targets = self._victims(claim)
            found = trial.find(target.fact.key for target in head.targets)
        if not isinstance(found, NoFit):
            assignment.sites = found

    def shrunk(self) -> Nomination | None:
        """The largest viable size, with each pod set giving up the same part of what it can spare."""
        pod_sets = self.entry.shape.pod_sets
        spare = [pod_set.count - fewest(pod_set) for pod_set in pod_sets]
        steps = sum(spare) if self.nominator.options.partial_admission else 0
        best, low, high = None, 0, steps + 1 if steps else 0
        while low < high:
            step = (low + high) // 2
            reduced = self.at([each.count - cut * step // steps for each, cut in zip(pod_sets, spare, strict=True)])
            if reduced.viable:
                best, high = reduced, step
            else:
                low = step + 1
        return best

    def _weigh(self, pair: Pair, amount: int) -> Verdict:
        if not self.preempts:
            return NO_FIT
        account, usage = self.queue.accounts[pair], self.scene.usage
        holder = usage.holder(account, amount)
        entitled = amount <= account.nominal or holder.parent is not None
        if not (entitled or self.stopping or self.nominator.sharing.preempts_while_borrowing(self.queue)):
            return NO_FIT
        targets = self._search({pair: amount}, (pair,))
        if not targets:
            return Outcome.NO_VICTIMS, holder.height
        outcome = Outcome.PREEMPT if any(target.queue is self.queue for target in targets) else Outcome.RECLAIM
        return outcome, without(usage, targets).holder(account, amount).height

    def _search(self, usage: Usage, contested: tuple[Pair, ...]) -> list[Target]:
        preemption = self.queue.spec.preemption
        if preemption.within_queue is preemption.reclaim is Policy.NEVER and not self.stopping:
            return []
        key = (*usage.items(), contested)
        if key not in self.searched:
            self.searched[key] = self._victims(self._claim(usage, contested))
        return self.searched[key]

    def _victims(self, claim: Claim) -> list[Target]:
        if self.stopping is None:
            return self.nominator.victims(claim)
        fits = without(self.scene.usage, self.stopping).fits(self.queue, claim.usage)
        return self.stopping if fits and claim.finds_nodes(self.stopping) else []

    def _claim(
        self, usage: Usage, contested: tuple[Pair, ...], lands: Callable[[Sequence[Target]], bool] | None = None
    ) -> Claim:
        claim = Claim(self.scene, self.entry, self.queue, usage, contested, lands)
        if limits := self.limits:
            claim.lands = lambda targets: limits.allow(usage, targets) and (lands is None or lands(targets))
        return claim

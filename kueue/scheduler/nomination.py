"""What one head would need, were it alone: its flavors, its victims and, if it must shrink, its size."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from kueue.scheduler.assignment import Assignment, Resume
from kueue.scheduler.facts import Flavor, Options, Pair, Usage
from kueue.scheduler.flavors import NO_FIT, Outcome, Scan, Verdict
from kueue.scheduler.line import Entry
from kueue.scheduler.quota import Sketch
from kueue.scheduler.records import Queue
from kueue.scheduler.shapes import fewest
from kueue.scheduler.victims import Claim, Scene, Target, without


@dataclass(slots=True)
class Nomination:
    entry: Entry
    queue: Queue
    assignment: Assignment
    targets: Sequence[Target] = ()

    @property
    def viable(self) -> bool:
        """It fits, at once or when its victims have gone."""
        return self.assignment.possible and (not self.assignment.contested or bool(self.targets))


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

    def nominate(self, scene: Scene, entry: Entry, queue: Queue, resume: Resume = ()) -> Nomination:
        shape = entry.shape
        if shape.last_fit is not None and not resume and _still_fits(shape.last_fit, queue, scene.usage):
            return Nomination(entry, queue, shape.last_fit)
        attempt = _Attempt(self, scene, entry, queue, resume)
        full = attempt.at([pod_set.count for pod_set in shape.pod_sets])
        if not full.viable:
            return (attempt.shrunk() if self.options.partial_admission else None) or full
        if shape.members > 1 and not resume and _is_repeatable(full.assignment, queue):
            shape.last_fit = full.assignment
        return full


def _is_repeatable(assignment: Assignment, queue: Queue) -> bool:
    """Whether a scan ends here whenever this fits at the same borrow level."""
    looks_further = assignment.level and queue.spec.fungibility.next_when_borrowing
    return assignment.first_choice and not assignment.contested and not looks_further


def _still_fits(assignment: Assignment, queue: Queue, usage: Sketch) -> bool:
    level = 0
    for pair, amount in assignment.usage.items():
        account = queue.accounts[pair]
        if amount > usage.available(account):
            return False
        level = max(level, usage.holder(account, amount).height)
    return level == assignment.level


@dataclass(slots=True)
class _Attempt:
    nominator: Nominator
    scene: Scene
    entry: Entry
    queue: Queue
    resume: Resume
    searched: dict[tuple[object, ...], list[Target]] = field(default_factory=dict)

    def at(self, counts: list[int]) -> Nomination:
        scan = Scan(self.queue, self.nominator.flavors, self.nominator.options, self.scene.usage, self._weigh)
        assignment = scan.assign(self.entry.shape, counts, self.resume)
        nomination = Nomination(self.entry, self.queue, assignment)
        if assignment.possible and assignment.contested:
            nomination.targets = self._search(assignment.usage, assignment.contested)
        return nomination

    def shrunk(self) -> Nomination | None:
        """The largest viable size, with each pod set giving up the same part of what it can spare."""
        pod_sets = self.entry.shape.pod_sets
        spare = [pod_set.count - fewest(pod_set) for pod_set in pod_sets]
        steps = sum(spare)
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
        account, usage = self.queue.accounts[pair], self.scene.usage
        holder = usage.holder(account, amount)
        entitled = amount <= account.nominal or holder.parent is not None
        if not entitled and not self.nominator.sharing.preempts_while_borrowing(self.queue):
            return NO_FIT
        targets = self._search({pair: amount}, (pair,))
        if not targets:
            return Outcome.NO_VICTIMS, holder.height
        outcome = Outcome.PREEMPT if any(target.queue is self.queue for target in targets) else Outcome.RECLAIM
        return outcome, without(usage, targets).holder(account, amount).height

    def _search(self, usage: Usage, contested: tuple[Pair, ...]) -> list[Target]:
        key = (*usage.items(), contested)
        if key not in self.searched:
            claim = Claim(self.scene, self.entry, self.queue, usage, contested)
            self.searched[key] = self.nominator.sharing.victims(claim)
        return self.searched[key]

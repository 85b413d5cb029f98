"""Fair sharing: the lowest share goes first, and may take from the highest."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from kueue.scheduler.decisions import Cause
from kueue.scheduler.facts import Options, Pair, Policy, Reserved, Strategy
from kueue.scheduler.nomination import Nomination
from kueue.scheduler.picks import Candidates, Picks
from kueue.scheduler.quota import NO_SHARE, Node, Share, Sketch
from kueue.scheduler.records import Queue
from kueue.scheduler.victims import Claim, Target, minimise

_Standing = tuple[bool, Share, tuple[object, ...]]


class Fair:
    def __init__(self, options: Options) -> None:
        self._options = options

    def order(self, heads: list[Nomination], usage: Sketch) -> Iterator[Nomination]:
        """A tournament, on `usage` as the caller changes it. Only the matches on the winner's path are replayed."""
        matches: dict[Node, list[tuple[_Standing, Nomination]]] = defaultdict(list)

        def enter(head: Nomination, node: Node) -> None:
            heapq.heappush(matches[node.path[1]], (self._standing(head, node, usage), head))

        for head in heads:
            if len(head.queue.path) == 1:
                yield head
            else:
                enter(head, head.queue)
        cohorts = {node for match in matches for node in match.path}
        for node in sorted(cohorts, key=lambda node: (-len(node.path), node.name)):
            if len(node.path) > 1:
                enter(matches[node][0][1], node)
                continue
            while matches[node]:
                winner = matches[node][0][1]
                yield winner
                for ancestor in winner.queue.path[1:]:
                    heapq.heappop(matches[ancestor])
                for ancestor in winner.queue.path[1:-1]:
                    if matches[ancestor]:
                        enter(matches[ancestor][0][1], ancestor)

    def _standing(self, head: Nomination, node: Node, usage: Sketch) -> _Standing:
        request = head.assignment.usage
        after = usage or Sketch()  # An empty one stays empty, which saves the cycle from keeping it up to date.
        after.charge(head.queue, request)
        borrows = self._options.prioritize_non_borrowing and after.borrows(node, request)
        share = after.share(node)
        if usage:
            usage.charge(head.queue, request, -1)
        return borrows, share, head.entry.rank[0 if self._options.priority_sorting_within_cohort else 1 :]

    def preempts_while_borrowing(self, queue: Queue) -> bool:
        return queue.spec.preemption.while_borrowing or queue.spec.preemption.reclaim is not Policy.NEVER

    def victims(self, claim: Claim) -> list[Target]:
        return _Search(claim, self._options).run()


class _Search:
    def __init__(self, claim: Claim, options: Options) -> None:
        self._claim = claim
        self._strategies = options.fair_sharing
        self._room = Sketch(claim.scene.usage)  # Without the victims.
        self._shares = Sketch(claim.scene.usage)  # Without the victims, and with the request.
        self._shares.charge(claim.queue, claim.usage)
        self._entitled = options.preempt_within_nominal and not self._shares.borrows(claim.queue, claim.contested)
        self._targets: list[Target] = []

    def run(self) -> list[Target]:
        set_aside: Candidates = defaultdict(deque)
        if not self._first_round(set_aside) and not self._second_round(set_aside):
            return []
        targets = minimise(self._claim, self._targets, self._room, self._fits)
        return targets if self._is_fair(targets) else []

    def _least_share(self, own: Iterable[Reserved]) -> Share:
        """In a flat tree, neither strategy takes from a share below the least that the claimant's could come to."""
        claimant = self._claim.queue
        if len(claimant.tree.cohorts) > 1 or self._entitled:
            return NO_SHARE
        least = Sketch(self._shares)
        for fact in own:
            least.charge(claimant, fact.usage, -1)
        return least.share(claimant)

    def _first_round(self, set_aside: Candidates) -> bool:
        claimant = self._claim.queue
        own = deque([user[1] for user in self._claim.candidates(claimant)])
        candidates = {claimant: own} if own else {}
        picks = Picks(self._claim, self._shares, candidates)
        if claimant.spec.preemption.reclaim is not Policy.NEVER:
            picks.invite_rivals(self._least_share(own))
        for queue in picks:
            waiting, cause = candidates[queue], self._cause(queue)
            if cause is Cause.FAIR_SHARING:
                for _ in range(self._count_refused(queue, waiting)):
                    set_aside[queue].append(waiting.popleft())
            if waiting and self._take(Target(waiting.popleft(), queue, cause)):
                return True
            if not waiting:
                del candidates[queue]
        return False

    def _second_round(self, candidates: Candidates) -> bool:
        for queue in Picks(self._claim, self._shares, candidates) if candidates and len(self._strategies) > 1 else ():
            fact, (ours, theirs) = candidates.pop(queue)[0], self._sides(queue)
            is_above = self._shares.share(theirs) > self._shares.share(ours)
            if is_above and self._take(Target(fact, queue, Cause.FAIR_SHARING)):
                return True
        return False

    def _cause(self, queue: Queue) -> Cause:
        if queue is self._claim.queue:
            return Cause.IN_CLUSTER_QUEUE
        return Cause.RECLAMATION if self._entitled else Cause.FAIR_SHARING

    def _count_refused(self, queue: Queue, waiting: deque[Reserved]) -> int:
        """How many come before the first that the first strategy lets it take."""
        shares, (ours, theirs) = self._shares, self._sides(queue)
        our_share, their_share = shares.share(ours), shares.share(theirs)
        if our_share > their_share or self._strategies[0] is Strategy.INITIAL_SHARE:
            return 0 if our_share < their_share else len(waiting)
        refused: set[tuple[tuple[Pair, int], ...]] = set()
        for place, fact in enumerate(waiting):
            if (size := tuple(fact.usage.items())) not in refused:
                shares.charge(queue, fact.usage, -1)
                passes = our_share <= shares.share(theirs)
                shares.charge(queue, fact.usage)
                if passes:
                    return place
                refused.add(size)
        return len(waiting)

    def _sides(self, queue: Queue) -> tuple[Node, Node]:
        """The two nodes just below the common ancestor."""
        pairs = zip(reversed(self._claim.queue.path), reversed(queue.path), strict=False)
        return next((ours, theirs) for ours, theirs in pairs if ours is not theirs)

    def _take(self, target: Target) -> bool:
        self._targets.append(target)
        self._room.charge(target.queue, target.fact.usage, -1)
        self._shares.charge(target.queue, target.fact.usage, -1)
        return self._fits() and self._claim.finds_nodes(self._targets)

    def _fits(self) -> bool:
        return self._room.fits(self._claim.queue, self._claim.usage)

    def _is_fair(self, targets: list[Target]) -> bool:
        """Sparing the claimant's own side may have left it with more than its victim's side ever had."""
        after = Sketch(self._room)
        after.charge(self._claim.queue, self._claim.usage)
        sides = {self._sides(target.queue) for target in targets if target.cause is Cause.FAIR_SHARING}
        return all(after.share(ours) <= self._claim.scene.usage.share(theirs) for ours, theirs in sides)

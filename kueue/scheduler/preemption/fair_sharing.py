"""Fair sharing: the lowest share goes first, and may take from the highest."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from kueue.scheduler.cache.quota import NO_SHARE, QuotaNode, Share, UsageOverlay
from kueue.scheduler.cache.records import ClusterQueueState
from kueue.scheduler.flavors.nomination import Nomination
from kueue.scheduler.model.decisions import PreemptionCause
from kueue.scheduler.model.inputs import (
    FairSharingStrategy,
    FlavorResource,
    PreemptionPolicy,
    ReservedWorkload,
    SchedulerOptions,
)
from kueue.scheduler.preemption.candidates import Target, VictimSearch, minimise
from kueue.scheduler.preemption.target_order import Candidates, TargetOrder

_Standing = tuple[bool, Share, tuple[object, ...]]


class FairSharingPreemption:
    def __init__(self, options: SchedulerOptions) -> None:
        self._options = options

    def order(self, heads: list[Nomination], usage: UsageOverlay) -> Iterator[Nomination]:
        """A tournament, on `usage` as the caller changes it. Only the matches on the winner's path are replayed."""
        matches: dict[QuotaNode, list[tuple[_Standing, Nomination]]] = defaultdict(list)

        def enter(head: Nomination, node: QuotaNode) -> None:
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

    def _standing(self, head: Nomination, node: QuotaNode, usage: UsageOverlay) -> _Standing:
        request = head.assignment.usage
        after = usage or UsageOverlay()  # An empty one stays empty, which saves the cycle from keeping it up to date.
        after.charge(head.queue, request)
        borrows = self._options.prioritize_non_borrowing and after.borrows(node, request)
        share = after.share(node)
        if usage:
            usage.charge(head.queue, request, -1)
        return borrows, share, head.entry.rank[0 if self._options.priority_sorting_within_cohort else 1 :]

    def preempts_while_borrowing(self, queue: ClusterQueueState) -> bool:
        return queue.spec.preemption.while_borrowing or queue.spec.preemption.reclaim is not PreemptionPolicy.NEVER

    def victims(self, search: VictimSearch) -> list[Target]:
        return _Search(search, self._options).run()


class _Search:
    def __init__(self, search: VictimSearch, options: SchedulerOptions) -> None:
        self._claim = search
        self._strategies = options.fair_sharing
        self._room = UsageOverlay(search.snapshot.usage)  # Without the victims.
        self._shares = UsageOverlay(search.snapshot.usage)  # Without the victims, and with the request.
        self._shares.charge(search.queue, search.usage)
        self._entitled = options.preempt_within_nominal and not self._shares.borrows(search.queue, search.contested)
        self._targets: list[Target] = []

    def run(self) -> list[Target]:
        set_aside: Candidates = defaultdict(deque)
        if not self._first_round(set_aside) and not self._second_round(set_aside):
            return []
        targets = minimise(self._claim, self._targets, self._room, self._fits)
        return targets if self._is_fair(targets) else []

    def _least_share(self, own: Iterable[ReservedWorkload]) -> Share:
        """In a flat tree, neither strategy takes from a share below the least that the claimant's could come to."""
        claimant = self._claim.queue
        if len(claimant.root.cohorts) > 1 or self._entitled:
            return NO_SHARE
        least = UsageOverlay(self._shares)
        for workload in own:
            least.charge(claimant, workload.usage, -1)
        return least.share(claimant)

    def _first_round(self, set_aside: Candidates) -> bool:
        claimant = self._claim.queue
        own = deque([user[1] for user in self._claim.candidates(claimant)])
        candidates = {claimant: own} if own else {}
        picks = TargetOrder(self._claim, self._shares, candidates)
        if claimant.spec.preemption.reclaim is not PreemptionPolicy.NEVER:
            picks.invite_rivals(self._least_share(own))
        for queue in picks:
            waiting, cause = candidates[queue], self._cause(queue)
            if cause is PreemptionCause.FAIR_SHARING:
                for _ in range(self._count_refused(queue, waiting)):
                    set_aside[queue].append(waiting.popleft())
            if waiting and self._take(Target(waiting.popleft(), queue, cause)):
                return True
            if not waiting:
                del candidates[queue]
        return False

    def _second_round(self, candidates: Candidates) -> bool:
        for queue in (
            TargetOrder(self._claim, self._shares, candidates) if candidates and len(self._strategies) > 1 else ()
        ):
            workload, (ours, theirs) = candidates.pop(queue)[0], self._sides(queue)
            is_above = self._shares.share(theirs) > self._shares.share(ours)
            if is_above and self._take(Target(workload, queue, PreemptionCause.FAIR_SHARING)):
                return True
        return False

    def _cause(self, queue: ClusterQueueState) -> PreemptionCause:
        if queue is self._claim.queue:
            return PreemptionCause.IN_CLUSTER_QUEUE
        return PreemptionCause.RECLAMATION if self._entitled else PreemptionCause.FAIR_SHARING

    def _count_refused(self, queue: ClusterQueueState, waiting: deque[ReservedWorkload]) -> int:
        """How many come before the first that the first strategy lets it take."""
        shares, (ours, theirs) = self._shares, self._sides(queue)
        our_share, their_share = shares.share(ours), shares.share(theirs)
        if our_share > their_share or self._strategies[0] is FairSharingStrategy.INITIAL_SHARE:
            return 0 if our_share < their_share else len(waiting)
        refused: set[tuple[tuple[FlavorResource, int], ...]] = set()
        for place, workload in enumerate(waiting):
            if (size := tuple(workload.usage.items())) not in refused:
                shares.charge(queue, workload.usage, -1)
                passes = our_share <= shares.share(theirs)
                shares.charge(queue, workload.usage)
                if passes:
                    return place
                refused.add(size)
        return len(waiting)

    def _sides(self, queue: ClusterQueueState) -> tuple[QuotaNode, QuotaNode]:
        """The two nodes just below the common ancestor."""
        flavor_resources = zip(reversed(self._claim.queue.path), reversed(queue.path), strict=False)
        return next((ours, theirs) for ours, theirs in flavor_resources if ours is not theirs)

    def _take(self, target: Target) -> bool:
        self._targets.append(target)
        self._room.charge(target.queue, target.workload.usage, -1)
        self._shares.charge(target.queue, target.workload.usage, -1)
        return self._fits() and self._claim.is_enough(self._targets)

    def _fits(self) -> bool:
        return self._room.fits(self._claim.queue, self._claim.usage)

    def _is_fair(self, targets: list[Target]) -> bool:
        """Sparing the claimant's own side may have left it with more than its victim's side ever had."""
        after = UsageOverlay(self._room)
        after.charge(self._claim.queue, self._claim.usage)
        sides = {self._sides(target.queue) for target in targets if target.cause is PreemptionCause.FAIR_SHARING}
        return all(after.share(ours) <= self._claim.snapshot.usage.share(theirs) for ours, theirs in sides)

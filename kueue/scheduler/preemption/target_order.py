"""This module says from which queue fair sharing takes its next victim.

It holds a tournament with one match in each cohort, which the child with the highest share wins. A queue whose next
candidate is idle-only beats any other.

All the heads of a cycle share one ranking of each cohort's borrowers. A search lists a borrower's candidates only when
it gets that far down the ranking, or a cycle's cost would grow with the square of the cohort's size.
"""

import heapq
import math
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kueue.scheduler.cache.quota import NO_SHARE, QuotaNode, Share, UsageOverlay
from kueue.scheduler.cache.records import ClusterQueueState, CohortState
from kueue.scheduler.model.inputs import PreemptionPolicy, ReservedWorkload
from kueue.scheduler.preemption.candidates import VictimSearch
from kueue.scheduler.preemption.victim_order import VictimOrder, running_in_victim_order

# These are the candidates that are left in each queue, in victim order. A queue with none is left out.
Candidates = dict[ClusterQueueState, deque[ReservedWorkload]]


class _MatchOrder(NamedTuple):
    """How a queue or cohort compares with its siblings. The lowest loses a victim first."""

    not_idle_only: bool
    has_bounded_share: bool
    negated_share: float
    is_queue: bool  # At equal shares, a cohort goes before a queue.
    not_evicted: bool
    is_preemptors_queue: bool
    victim: tuple[int, float, str, str]  # This is the rest of its next candidate's victim order.

    @classmethod
    def of(cls, victim: VictimOrder, share: Share, is_queue: bool = True, is_own: bool = False) -> "_MatchOrder":
        bounded = not share.is_unbounded
        return cls(victim.not_idle_only, bounded, -share.value, is_queue, victim.not_evicted, is_own, victim[2:])


_Entrant = tuple[_MatchOrder, ClusterQueueState]


class RankedBorrower(NamedTuple):
    order: _MatchOrder  # None of the queue's candidates comes before this.
    share: Share
    lowest_priority: int
    queue: ClusterQueueState


class TargetOrder:
    """Yields queues. The caller may change only the queue that it was last given, so one path is replayed each time."""

    def __init__(self, search: VictimSearch, shares: UsageOverlay, candidates: Candidates) -> None:
        self._search = search
        self._shares = shares
        self._candidates = candidates
        # Each cohort's match is a heap, with one entrant for each child that has candidates listed below it.
        self._matches: dict[QuotaNode, list[_Entrant]] = defaultdict(list)
        # For each cohort, these are the best borrower whose candidates are not listed yet, and the rest of them.
        self._unlisted: dict[QuotaNode, tuple[_Entrant, Iterator[_Entrant]]] = {}

    def invite_rivals(self, least: Share) -> None:
        """Let the other borrowers of at least this share join the candidates as their turns come."""
        for cohort in self._search.queue.root.cohorts:
            if first := next(rest := _rivals(self._search, cohort, least), None):
                self._unlisted[cohort] = first, rest

    def __iter__(self) -> Iterator[ClusterQueueState]:
        own = self._search.queue
        if len(own.path) == 1:
            while own in self._candidates:
                yield own
            return
        for queue in self._candidates:
            self._enter(queue, queue)
        self._promote(reversed(own.root.cohorts[1:]))  # Children go before their parents.
        while winner := self._winner(own.root.top):
            yield winner
            for ancestor in winner.path[1:]:
                heapq.heappop(self._matches[ancestor])
            if winner in self._candidates:
                self._enter(winner, winner)
            self._promote(winner.path[1:-1])

    def _enter(self, queue: ClusterQueueState, node: QuotaNode) -> None:
        """Enter a node, which is the queue or a cohort that it has won, in its parent's match."""
        own = self._search.queue
        if (share := self._shares.share(node)) != NO_SHARE or node in own.path:
            order = _MatchOrder.of(VictimOrder.of(self._candidates[queue][0]), share, node is queue, queue is own)
            heapq.heappush(self._matches[node.path[1]], (order, queue))

    def _promote(self, cohorts: Iterable[QuotaNode]) -> None:
        for cohort in cohorts:
            if queue := self._winner(cohort):
                self._enter(queue, cohort)

    def _winner(self, cohort: QuotaNode) -> ClusterQueueState | None:
        """Return the winner of a cohort's match, after listing every borrower that might beat it."""
        match = self._matches[cohort]
        while cohort in self._unlisted:
            (order, queue), rest = self._unlisted[cohort]
            if match and match[0][0] < order:
                break
            if following := next(rest, None):
                self._unlisted[cohort] = following, rest
            else:
                del self._unlisted[cohort]
            if found := self._search.candidates(queue):
                self._candidates[queue] = deque([each.workload for each in found])
                self._enter(queue, queue)
        return match[0][1] if match else None


def _rivals(search: VictimSearch, cohort: CohortState, least: Share) -> Iterator[_Entrant]:
    """Yield the cohort's own queues that may have victims for this search, in the order of the shared ranking."""
    snapshot, key = search.snapshot, (cohort, search.contested)
    if key not in snapshot.ranked_borrowers:
        snapshot.ranked_borrowers[key] = sorted(_rank_borrowers(search, cohort))
    takes_any = search.queue.spec.preemption.reclaim is PreemptionPolicy.ANY
    below = math.inf if takes_any else search.entry.workload.priority
    for order, share, lowest_priority, queue in snapshot.ranked_borrowers[key]:
        if share < least:
            if order.not_idle_only:
                return  # After the queues with idle-only candidates, shares only fall.
        elif lowest_priority < below and queue is not search.queue:
            yield order, queue


def _rank_borrowers(search: VictimSearch, cohort: CohortState) -> Iterator[RankedBorrower]:
    for queue in search.borrowers(cohort):
        share = search.snapshot.usage.share(queue)
        if share == NO_SHARE or not (running := running_in_victim_order(queue, search.contested)):
            continue
        order = _MatchOrder.of(running[0].order, share)
        # The evicted are listed first, but a search that passes over them may come to an idle-only one.
        if running[0].workload.evicted:
            first_live = bisect_left(running, True, key=lambda each: each.order.not_evicted)
            if first_live < len(running):
                order = min(order, _MatchOrder.of(running[first_live].order, share))
        yield RankedBorrower(order, share, min(queue.priorities), queue)

"""Which queue fair sharing takes its next victim from: a tournament of shares, with idle-only victims before any.

All the heads of a cycle share one ranking of each cohort's borrowers. A search lists a borrower's victims only when
it gets that far down the ranking, or a cycle's cost would grow with the square of the cohort's size.
"""

import heapq
import math
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from kueue.scheduler.cache.quota import NO_SHARE, QuotaNode, Share, UsageOverlay
from kueue.scheduler.cache.records import ClusterQueueState, CohortState
from kueue.scheduler.model.inputs import PreemptionPolicy, ReservedWorkload
from kueue.scheduler.preemption.candidates import PickOrder, Rival, VictimSearch
from kueue.scheduler.preemption.victim_order import VictimOrder, running_in_victim_order

Candidates = dict[ClusterQueueState, deque[ReservedWorkload]]  # By queue; none is empty.
_Entrant = tuple[PickOrder, ClusterQueueState]


class TargetOrder:
    """The caller changes only the queue that it was given, so only the matches on that one's path are replayed."""

    def __init__(self, search: VictimSearch, shares: UsageOverlay, candidates: Candidates) -> None:
        self._claim = search
        self._shares = shares
        self._candidates = candidates
        self._matches: dict[QuotaNode, list[_Entrant]] = defaultdict(list)  # By cohort, as heaps.
        self._unlisted: dict[
            QuotaNode, tuple[_Entrant, Iterator[_Entrant]]
        ] = {}  # By cohort: the next rival, and the rest.

    def invite_rivals(self, least: Share) -> None:
        """The other borrowers of at least this share join the candidates as their turns come."""
        for cohort in self._claim.queue.root.cohorts:
            if first := next(rest := _rivals(self._claim, cohort, least), None):
                self._unlisted[cohort] = first, rest

    def __iter__(self) -> Iterator[ClusterQueueState]:
        claimant = self._claim.queue
        if len(claimant.path) == 1:
            while claimant in self._candidates:
                yield claimant
            return
        for queue in self._candidates:
            self._enter(queue, queue)
        self._promote(reversed(claimant.root.cohorts[1:]))  # Children before parents, and not the root.
        while winner := self._winner(claimant.root.top):
            yield winner
            for ancestor in winner.path[1:]:
                heapq.heappop(self._matches[ancestor])
            if winner in self._candidates:
                self._enter(winner, winner)
            self._promote(winner.path[1:-1])

    def _enter(self, queue: ClusterQueueState, node: QuotaNode) -> None:
        claimant = self._claim.queue
        if (share := self._shares.share(node)) != NO_SHARE or node in claimant.path:
            order = _order(VictimOrder.of(self._candidates[queue][0]), share, node is queue, queue is claimant)
            heapq.heappush(self._matches[node.path[1]], (order, queue))

    def _promote(self, cohorts: Iterable[QuotaNode]) -> None:
        for cohort in cohorts:
            if queue := self._winner(cohort):
                self._enter(queue, cohort)

    def _winner(self, cohort: QuotaNode) -> ClusterQueueState | None:
        match = self._matches[cohort]
        while cohort in self._unlisted:
            (order, queue), rest = self._unlisted[cohort]
            if match and match[0][0] < order:
                break
            if following := next(rest, None):
                self._unlisted[cohort] = following, rest
            else:
                del self._unlisted[cohort]
            if found := self._claim.candidates(queue):
                self._candidates[queue] = deque([user[1] for user in found])
                self._enter(queue, queue)
        return match[0][1] if match else None


def _order(victim: VictimOrder, share: Share, is_queue: bool = True, is_claimant: bool = False) -> PickOrder:
    return victim[1], not share[0], -share[1], is_queue, victim[0], is_claimant, victim[2:]


def _rivals(search: VictimSearch, cohort: CohortState, least: Share) -> Iterator[_Entrant]:
    """The cohort's own queues, each with an order that none of its victims comes before."""
    snapshot, key = search.snapshot, (cohort, search.contested)
    if key not in snapshot.rivals:
        snapshot.rivals[key] = sorted(_ranked(search, cohort))
    beneath = (
        math.inf if search.queue.spec.preemption.reclaim is PreemptionPolicy.ANY else search.entry.workload.priority
    )
    for order, share, lowest, queue in snapshot.rivals[key]:
        if share < least:
            if order[0]:
                return  # Past the idle-only, shares only fall.
        elif lowest < beneath and queue is not search.queue:
            yield order, queue


def _ranked(search: VictimSearch, cohort: CohortState) -> Iterator[Rival]:
    for queue in search.borrowers(cohort):
        share = search.snapshot.usage.share(queue)
        if share == NO_SHARE or not (ordered := running_in_victim_order(queue, search.contested)):
            continue
        order = _order(ordered[0][0], share)
        # The evicted are listed first, but a search that passes over them may come to an idle-only one.
        if ordered[0][1].evicted and (first_live := bisect_left(ordered, ((True,),))) < len(ordered):
            order = min(order, _order(ordered[first_live][0], share))
        yield order, share, min(queue.priorities), queue

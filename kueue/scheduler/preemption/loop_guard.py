"""This module ends preemption loops.

Each preemption can be right by itself while three or more of them repeat for ever. So one Workload may preempt another
only a few times, whatever else arrives or ends. A preemptor whose queue has unused nominal quota gets more turns than
one that only borrows, so the loop stops in its favour.
"""

from collections import Counter
from collections.abc import Collection

from kueue.scheduler.cache.quota import QuotaNode
from kueue.scheduler.model.inputs import FlavorResource, Usage

TURNS_OVER_NOMINAL = 3
TURNS_UNDER_NOMINAL = 4
TURNS_WITHIN_NOMINAL = 5


class LoopGuard:
    def __init__(self) -> None:
        # This counts how often each Workload has preempted each other one, by preemptor and then by victim.
        self._preemptions: dict[str, Counter[str]] = {}

    def count(self, victim: str, preemptor: str, times: int = 1) -> None:
        self._preemptions.setdefault(preemptor, Counter())[victim] += times

    def forgive(self, ended: str) -> None:
        """A Workload that has ended was in no endless loop, so its victims may again preempt their way back in."""
        forgiven = [ended]
        while forgiven:
            forgiven += self._preemptions.pop(forgiven.pop(), ())

    def spared(
        self, preemptor: str, queue: QuotaNode, usage: Usage, contested: Collection[FlavorResource]
    ) -> Collection[str]:
        """Return the keys of the Workloads that this one has preempted too often."""
        if not (preemptions := self._preemptions.get(preemptor)):
            return ()
        unused = {key: queue.accounts[key].nominal - queue.accounts[key].usage for key in contested}
        if all(usage[key] <= room for key, room in unused.items()):
            turns = TURNS_WITHIN_NOMINAL
        else:
            turns = TURNS_UNDER_NOMINAL if any(room > 0 for room in unused.values()) else TURNS_OVER_NOMINAL
        return {victim for victim, times in preemptions.items() if times >= turns}

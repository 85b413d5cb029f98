"""Ends preemption that goes in a circle.

Each preemption can be right by itself while three or more of them repeat for ever. So one Workload may preempt another
only a few times, whatever else arrives or ends. A preemptor whose queue has unused nominal quota gets more turns than
one that only borrows, so the circle stops in its favour.
"""

from collections import Counter
from collections.abc import Collection

from kueue.scheduler.facts import Pair, Usage
from kueue.scheduler.line import Entry
from kueue.scheduler.records import Queue, Tree

TURNS_OVER_NOMINAL = 3
TURNS_UNDER_NOMINAL = 4
TURNS_WITHIN_NOMINAL = 5


def strike(tree: Tree, victim: str, preemptor: str, times: int = 1) -> None:
    tree.strikes.setdefault(preemptor, Counter())[victim] += times


def note_end(tree: Tree, key: str) -> None:
    """A Workload that has ended was in no endless circle, so its victims may again preempt their way back in."""
    forgiven = [key]
    while forgiven:
        forgiven += tree.strikes.pop(forgiven.pop(), ())


def spared(entry: Entry, queue: Queue, usage: Usage, contested: Collection[Pair]) -> Collection[str]:
    """Return the keys of the Workloads that this one has preempted too often."""
    if not (strikes := queue.tree.strikes.get(entry.fact.key)):
        return ()
    unused = {pair: queue.accounts[pair].nominal - queue.accounts[pair].usage for pair in contested}
    if all(usage[pair] <= room for pair, room in unused.items()):
        turns = TURNS_WITHIN_NOMINAL
    else:
        turns = TURNS_UNDER_NOMINAL if any(room > 0 for room in unused.values()) else TURNS_OVER_NOMINAL
    return {victim for victim, count in strikes.items() if count >= turns}

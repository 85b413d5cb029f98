"""Ends preemption that goes in a circle.

Each preemption can be right by itself while a few of them repeat for ever. So a queue may preempt the same Workload
only a few times while nothing new happens in the tree. A queue with unused nominal quota gets more turns than one
that only borrows, so the circle stops in its favour.
"""

from collections.abc import Collection

from kueue.scheduler.facts import Pair, Usage
from kueue.scheduler.line import Entry
from kueue.scheduler.records import Queue, Strikes, Tree

TURNS_OVER_NOMINAL = 3
TURNS_UNDER_NOMINAL = 4
TURNS_WITHIN_NOMINAL = 5


def strike(tree: Tree, victim: str, queue: str, this_pass: int) -> None:
    strikes = tree.strikes.setdefault(victim, {}).setdefault(queue, Strikes(0, this_pass))
    strikes.count += 1
    strikes.last_pass = this_pass


def note_news(tree: Tree) -> None:
    """Start counting again, but remember the circles that were found, or each arrival would set them off anew."""
    before, tree.strikes = tree.strikes, {}
    for victim, by_queue in before.items():
        for name, strikes in by_queue.items():
            if strikes.count >= TURNS_OVER_NOMINAL:
                strikes.count = TURNS_OVER_NOMINAL
                tree.strikes.setdefault(victim, {})[name] = strikes


def spared(entry: Entry, queue: Queue, usage: Usage, contested: Collection[Pair]) -> Collection[str]:
    """Whom this Workload may not preempt. One that came after a circle is no part of it."""
    if not queue.tree.strikes:
        return ()
    unused = {pair: queue.accounts[pair].nominal - queue.accounts[pair].usage for pair in contested}
    if all(usage[pair] <= room for pair, room in unused.items()):
        turns = TURNS_WITHIN_NOMINAL
    else:
        turns = TURNS_UNDER_NOMINAL if any(room > 0 for room in unused.values()) else TURNS_OVER_NOMINAL
    return {
        victim
        for victim, by_queue in queue.tree.strikes.items()
        if (strikes := by_queue.get(queue.name)) and strikes.count >= turns and entry.arrived <= strikes.last_pass
    }

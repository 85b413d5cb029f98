"""Parks, untried, the heads that are sure to be refused, wherever their turn would change nobody else's.

It is for playing an engine forward, where nobody is owed a reason, and an overloaded cohort would spend nearly all its
time on refusals. The decisions stay the same. A Workload is doomed if it asks for more than its queue's reach, and
stays so until a release wakes the parked.
"""

from kueue.scheduler.cycle import take_heads
from kueue.scheduler.facts import Options
from kueue.scheduler.line import Entry
from kueue.scheduler.reach import Reach, has_choice
from kueue.scheduler.records import Queue, Tree

Head = tuple[Entry, Queue]
_Runner = tuple[Entry, Reach, bool]  # With whether it is doomed.


class Sieve:
    def __init__(self, options: Options) -> None:
        self._fair = bool(options.fair_sharing)
        self._reaches: dict[Queue, Reach] = {}
        self._scans_on: dict[Tree, bool] = {}  # If a queue may keep scanning, no needs are noted to park a line by.

    def sift(self, tree: Tree) -> list[Head]:
        """The heads of the next cycle in which something may happen."""
        heads = take_heads(tree)
        if not heads or heads[0][1].line.owes_reasons or tree.timed or tree.idlers:
            return heads
        if tree not in self._scans_on:
            self._scans_on[tree] = any(queue.spec.strict_fifo and has_choice(queue) for queue in tree.queues)
        runners, any_doomed = [], False
        for entry, queue in heads:
            reach = self._reaches.get(queue)
            if reach is None or reach.tree is not tree:
                reach = self._reaches[queue] = Reach(queue, self._fair)
            if reach.keeps_scanning:
                return heads
            if reach.excludes_all():
                _park_line(tree, queue)
                continue
            reach.measure()
            doomed = reach.excludes(entry)
            any_doomed |= doomed
            runners.append((entry, reach, doomed))
        if any_doomed:
            runners = _run_down(tree, runners, notes_needs=not self._scans_on[tree])
        elif len(runners) == len(heads):
            return heads
        return [(entry, reach.queue) for entry, reach, _ in runners]

    def would_park_again(self, queue: Queue) -> bool:
        """Whether a wake would only have the whole line parked at once."""
        reach = self._reaches.get(queue)
        return reach is not None and not (queue.line.ready.workloads or queue.tree.idlers) and reach.excludes_all()


def _run_down(tree: Tree, runners: list[_Runner], notes_needs: bool) -> list[_Runner]:
    """Each round stands for a cycle in which every head is refused. No reach changes meanwhile, and so no hope."""
    first = True
    while True:
        everyone = all([doomed for _, _, doomed in runners])  # noqa: C419 (a generator costs more than the test)
        # Those that take back are parked for good one by one, which comes to the same.
        for_good = everyone and first and _is_hopeless(runners)
        left, parked = [], False
        for runner in runners:
            entry, reach, doomed = runner
            # A refused head keeps quota from borrowers, unless it could take that back.
            if not (doomed and reach.parks and (everyone or reach.takes_back)):
                left.append(runner)
                continue
            queue, parked = reach.queue, True
            if for_good or (first and reach.takes_back and not reach.has_hope()):
                _park_line(tree, queue)
                if notes_needs and reach.takes_back:
                    reach.note_needs()
            else:
                queue.attempts += 1
                queue.line.park(entry)
                if everyone and (following := queue.line.head()):
                    left.append((following, reach, reach.excludes(following)))
        if parked:
            tree.seen.clear()
        if not (parked and everyone and left):
            return left
        runners, first = left, False


def _park_line(tree: Tree, queue: Queue) -> None:
    queue.attempts += 1
    queue.line.park_all()
    del tree.contenders[queue.name]
    tree.seen.clear()


def _is_hopeless(runners: list[_Runner]) -> bool:
    if all(reach.takes_back for _, reach, _ in runners):
        return False
    return not any(reach.has_hope() for _, reach, _ in runners if reach.parks)

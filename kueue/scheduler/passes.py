"""One call of the engine: its bounds, and what it has decided."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field

from kueue.scheduler.decisions import Admit, Evict, Preempt
from kueue.scheduler.nomination import Nomination
from kueue.scheduler.reasons import Reason
from kueue.scheduler.records import Branch, Tree

OnFault = Callable[[str, Exception], None]  # Told the Workload or tree that the engine failed on, and how.
LARGE_TREE = 20  # Queues. A turn of a smaller one is too short to be worth a pause.
LONGEST_SETBACK = 1.0  # Seconds. Then a tree does without pauses for once, or a stream of facts would starve it.


def propagate(_subject: str, fault: Exception) -> None:
    raise fault


@dataclass(slots=True)
class Pass:
    """What the cycles of one call have decided so far."""

    now: float
    admissions_left: float
    on_fault: OnFault
    is_overdue: Callable[[], bool] | None = None
    decisions: list[Admit | Preempt | Evict] = field(default_factory=list)
    reasons: dict[str, Reason] = field(default_factory=dict)
    skips: dict[str, int] = field(default_factory=dict)
    successful: int = 0
    inadmissible: int = 0
    hurried: tuple[Tree, ...] = ()  # They do not pause in this pass, so that they can come to rest.
    preemptor: Nomination | None = None  # Until anything starts or is evicted, its search would find the same victims.

    def lets_pause(self, trees: list[Tree]) -> bool:
        """Asked once for each turn, or part of one."""
        tree = trees[0]
        if tree.set_back_at is not None and self.now >= tree.set_back_at + LONGEST_SETBACK:
            tree.set_back_at = None
            if tree.needs_rest:
                self.hurried += (tree,)
            return False
        is_large = len(trees) == 1 and len(tree.queues) >= LARGE_TREE
        return is_large and self.is_overdue is not None and tree not in self.hurried

    def must_pause(self) -> bool:
        return self.is_overdue is not None and self.is_overdue()


def note_setback(tree: Tree, now: float) -> None:
    if tree.set_back_at is None:
        tree.set_back_at = now


def successor(tree: Tree, now: float) -> Tree:
    """The tree that takes a rebuilt one's place in line, and the time that it has waited."""
    if not (tree.retired and isinstance(tree.root, Branch) and tree.root.tree.queues):
        return tree
    heir = tree.root.tree
    heir.wake_by, heir.set_back_at = tree.wake_by, tree.set_back_at
    note_setback(heir, now)
    return heir


Steps = Generator[None, Pass, Pass]  # Yields to pause, is sent the pass that it goes on in, and returns the last.

"""One call of the engine: its bounds, and what it has decided."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field

from kueue.scheduler.decisions import Admit, Evict, Preempt
from kueue.scheduler.reasons import Reason
from kueue.scheduler.records import Tree

OnFault = Callable[[str, Exception], None]  # Told the Workload or tree that the engine failed on, and how.
LARGE_TREE = 20  # Queues. A turn of a smaller one is too short to be worth a pause.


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

    def may_pause(self, trees: list[Tree]) -> bool:
        return self.is_overdue is not None and len(trees) == 1 and len(trees[0].queues) >= LARGE_TREE

    def must_pause(self) -> bool:
        return self.is_overdue is not None and self.is_overdue()


Steps = Generator[None, Pass, Pass]  # Yields to pause, is sent the pass that it goes on in, and returns the last.

"""The result of a flavor scan."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kueue.scheduler.model.inputs import FlavorResource, TopologyAssignment
from kueue.scheduler.model.reasons import NoFit

ScanPosition = tuple[tuple[tuple[int, int], int], ...]  # ((first pod set, resource group), flavor to start at)


@dataclass(slots=True)
class Assignment:
    counts: Sequence[int]
    flavors: dict[int, dict[str, str]] = field(default_factory=dict)  # Pod set -> resource -> flavor.
    usage: dict[FlavorResource, int] = field(default_factory=dict)  # Empty unless it is possible.
    contested: tuple[FlavorResource, ...] = ()
    level: int = 0
    possible: bool = True
    shortage: NoFit | None = None  # Set unless it fits as things are.
    resume: ScanPosition = ()
    topology_assignments: tuple[TopologyAssignment, ...] = ()
    delayed: tuple[str, ...] = ()  # Pod sets that are placed after their admission checks.

    def rule_out(self, why: NoFit) -> None:
        self.possible, self.usage, self.shortage = False, {}, why

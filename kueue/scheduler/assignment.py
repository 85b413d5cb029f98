"""The result of a flavor scan."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kueue.scheduler.decisions import PodSetAssignment
from kueue.scheduler.facts import Pair, Site
from kueue.scheduler.reasons import NoFit

Resume = tuple[tuple[tuple[int, int], int], ...]  # ((first pod set, resource group), flavor to start at)


@dataclass(slots=True)
class Assignment:
    counts: Sequence[int]
    flavors: dict[int, dict[str, str]] = field(default_factory=dict)  # Pod set -> resource -> flavor.
    usage: dict[Pair, int] = field(default_factory=dict)  # Empty unless it is possible.
    contested: tuple[Pair, ...] = ()
    level: int = 0
    possible: bool = True
    shortage: NoFit | None = None  # Set unless it fits as things are.
    resume: Resume = ()
    sites: tuple[Site, ...] = ()
    delayed: tuple[str, ...] = ()  # Pod sets that are placed after their admission checks.
    first_choice: bool = True  # Each scan ended at its group's first flavor.
    pod_sets: tuple[PodSetAssignment, ...] = ()  # Filled in when it is first admitted.

    def rule_out(self, why: NoFit) -> None:
        self.possible, self.usage, self.shortage = False, {}, why

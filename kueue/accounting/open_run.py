"""This module tracks a run that has not ended, and how far its usage has differed from its admission."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from kueue.accounting.run import Held, Run
from kueue.scheduler import FlavorResource


@dataclass(slots=True)
class UsageMeter:
    """This integrates an amount over time. `total` is the integral up to `since`, and `level` is the amount since."""

    level: int = 0
    since: float = 0.0
    total: float = 0.0

    def at(self, now: float) -> float:
        return self.total + self.level * max(0.0, now - self.since)

    def move(self, change: int, now: float) -> None:
        self.total, self.since = self.at(now), max(now, self.since)
        self.level += change


@dataclass(slots=True)
class OpenRun:
    run: Run
    # This is what finished Pods have given back. It is negative while the Pods use more than the admission.
    returned: dict[FlavorResource, UsageMeter] = field(default_factory=dict)

    def include(self, used: Iterable[FlavorResource]) -> None:
        """Add an entry for each resource that the Pods use although the admission does not name it."""
        known = {held.flavor_resource for held in self.run.held}
        if added := tuple(Held(*each, amount=0, borrowed=0, mean=0) for each in used if each not in known):
            self.run = self.run._replace(held=self.run.held + added)

    def level(self, held: Held) -> int:
        meter = self.returned.get(held.flavor_resource)
        return held.amount - (meter.level if meter else 0)

    def until(self, end: float) -> Run:
        run = self.run._replace(end=max(int(end), self.run.start))
        if not self.returned or run.end == run.start:
            return run
        spared = {
            flavor_resource: meter.at(run.end) / (run.end - run.start)
            for flavor_resource, meter in self.returned.items()
        }
        means = (round(max(0.0, each.amount - spared.get(each.flavor_resource, 0)), 3) for each in run.held)
        return run._replace(held=tuple(each._replace(mean=mean) for each, mean in zip(run.held, means, strict=True)))

    def copy(self) -> Self:
        return type(self)(
            self.run, {flavor_resource: replace(meter) for flavor_resource, meter in self.returned.items()}
        )

    def resume(self, saved: "OpenRun", first_seen: float) -> None:
        """Take over what an earlier manager knew of the time before this one first saw the run."""
        self.include(saved.returned)
        borrowed = {held.flavor_resource: held.borrowed for held in saved.run.held}
        held = (each._replace(borrowed=borrowed.get(each.flavor_resource, each.borrowed)) for each in self.run.held)
        self.run = self.run._replace(held=tuple(held))
        for flavor_resource, meter in saved.returned.items():
            self.returned.setdefault(flavor_resource, UsageMeter(since=first_seen)).total += meter.at(first_seen)

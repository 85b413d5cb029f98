"""This module answers the scheduler's central question: may this Workload start now?

There are two steps. The `Nominator` works out the flavors and victims that the Workload would need, and `evaluate`
turns that nomination into a verdict, with the plug-ins' say. The cycle, out-of-order admission and `explain` all call
`evaluate`, so an explanation cannot disagree with a decision. Neither step changes anything.
"""

from dataclasses import dataclass

from kueue.scheduler.flavors.nomination import Nomination
from kueue.scheduler.framework import Plugin, Plugins
from kueue.scheduler.model.reasons import NoFit, Reason
from kueue.scheduler.preemption.candidates import Target


@dataclass(slots=True)
class Fits:
    """The Workload may start at once."""


@dataclass(slots=True)
class NeedsPreemption:
    """The Workload may start when these victims have stopped. Some of them may have been evicted already."""

    shortage: NoFit
    targets: list[Target]


@dataclass(slots=True)
class Blocked:
    """The Workload must wait."""

    reason: Reason
    denied_by: Plugin | None = None  # This is set if the Workload fits, and a plug-in's `permit` refused it.


Evaluation = Fits | NeedsPreemption | Blocked


def evaluate(nomination: Nomination, plugins: Plugins) -> Evaluation:
    shortage = nomination.assignment.shortage
    if not nomination.viable:
        assert shortage is not None
        return Blocked(plugins.explain_refusal(nomination, shortage))
    if denial := plugins.permit(nomination):
        return Blocked(*denial)
    if nomination.targets:
        assert shortage is not None
        return NeedsPreemption(shortage, list(nomination.targets))
    return Fits()

"""Decisions that count against quota but that the stored Workloads do not show yet.

Every write is fenced by the version that it was rendered from. So once a Workload is seen to have changed,
no earlier write can land on it any more, and its unwritten admission may safely be forgotten.
"""

from dataclasses import dataclass, replace

from kueue.scheduler import Admit, Drained, PreemptionCause, inputs


@dataclass(slots=True)
class UnwrittenAdmission:
    decision: Admit
    basis: inputs.Workload | None  # The fact that it was decided on.
    doubtful_since: float | None = None  # When a write of it last ended with no verdict.
    server_errors: int = 0
    refusal: str | None = None  # Once set, it is not sent again.


@dataclass(frozen=True, slots=True)
class UnwrittenPreemption:
    victim_uid: str
    preemptor: str
    preemptor_uid: str
    preemptor_queue: str
    cause: PreemptionCause


@dataclass(frozen=True, slots=True)
class UnwrittenEviction:
    victim_uid: str
    drained: Drained
    preemptor_uid: None = None


class AssumedDecisions:
    def __init__(self) -> None:
        self.admissions: dict[str, UnwrittenAdmission] = {}
        self.preemptions: dict[str, UnwrittenPreemption | UnwrittenEviction] = {}

    def is_about_to_land(self, key: str) -> bool:
        return (admission := self.admissions.get(key)) is not None and admission.doubtful_since is None

    def stands(self, key: str, stored: inputs.Workload | None) -> bool:
        """Whether an unwritten admission still applies to the Workload as it is now stored."""
        admission = self.admissions.get(key)
        if admission is not None and admission.basis == stored:
            return True
        self.admissions.pop(key, None)
        return False

    def with_preemption(self, key: str, stored: inputs.Workload | None) -> inputs.Workload | None:
        """The stored fact, marked as evicted if its preemption is yet to be written."""
        preemption = self.preemptions.get(key)
        if preemption is None:
            return stored
        if isinstance(stored, inputs.ReservedWorkload) and stored.uid == preemption.victim_uid and not stored.evicted:
            return replace(stored, evicted=True, preemptor_uid=preemption.preemptor_uid)
        del self.preemptions[key]
        return stored

"""What the manager must know of a job kind. Every method works on the job's plain JSON."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kueue.api.validation import FieldError
from kueue.objects import Json, Resource


@dataclass(frozen=True, slots=True)
class Ranks:
    """The labels that number a pod set's Pods. On a topology, neighbouring ranks are placed together."""

    index_label: str
    group_label: str | None = None  # For Pods that come in equal subgroups, each numbered from 0.
    groups: int | None = None
    offset: int = 0  # The index of the first Pod.


@dataclass(frozen=True, slots=True)
class PodSet:
    """Pods that are alike."""

    name: str
    template: Json  # The job's own pod template, not a copy: placing the Pods edits it.
    count: int
    min_count: int | None = None
    ranks: Ranks | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    succeeded: bool
    message: str = ""


class Adapter(ABC):
    resource: Resource

    # Template labels that the kind's own controller sets. They stay out of the Workload and survive a stop.
    own_labels: tuple[str, ...] = ()

    @abstractmethod
    def is_suspended(self, job: Json) -> bool: ...

    @abstractmethod
    def set_suspended(self, job: Json, suspended: bool) -> None: ...

    @abstractmethod
    def pod_sets(self, job: Json) -> list[PodSet]: ...

    @abstractmethod
    def outcome(self, job: Json) -> Outcome | None:
        """How it ended, or None while it has not."""

    @abstractmethod
    def is_active(self, job: Json) -> bool:
        """Whether it may still have Pods. Quota is given back only when it has none."""

    @abstractmethod
    def pods_ready(self, job: Json) -> bool: ...

    def reclaimable(self, job: Json) -> Mapping[str, int]:
        """By pod set, the Pods that it will never need again."""
        return {}

    def resize(self, job: Json, pod_set: str, count: int) -> None:
        """Run a pod set that has a `min_count` with this many Pods."""
        raise NotImplementedError(f"{self.resource.kind} has a min_count but cannot be resized")

    def unlock_templates(self, job: Json) -> bool:
        """Edit the status of a suspended job so that its templates may change. False if there is no need."""
        return False

    def problems(self, job: Json, old: Json | None) -> Iterator[FieldError]:
        """What to refuse when the job is created, or changed from `old`."""
        return iter(())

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
    template: Json  # The job's own pod template: placing the Pods edits it. For a copy, see `Adapter.set_template`.
    count: int
    min_count: int | None = None
    ranks: Ranks | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    succeeded: bool
    message: str = ""


class Unreadable(Exception):
    """From `Adapter.pod_sets`: this job's Pods cannot be told. It is refused, unless the cause holds only `for_now`."""

    def __init__(self, path: str, message: str, *, for_now: bool = False) -> None:
        super().__init__(f"{path}: {message}")
        self.error = FieldError(path, message)
        self.for_now = for_now


class Adapter(ABC):
    """Give `resource` and the five abstract methods. They must be quick, do no I/O and keep no state."""

    resource: Resource

    # Whether the kind refuses a change of its templates until its last Pod is gone.
    frozen_while_active: bool = False

    # Whether the kind's controller removes Pods when a running job's count falls. If not, such an edit is refused.
    shrinks_in_place: bool = True

    # Template labels that the kind's own controller sets. They stay out of the Workload and survive a stop.
    own_labels: tuple[str, ...] = ()

    @abstractmethod
    def is_suspended(self, job: Json) -> bool:
        """This and `set_suspended` also get jobs that have not passed their schema yet."""

    @abstractmethod
    def set_suspended(self, job: Json, suspended: bool) -> None:
        """Edit the job in place. The kind's controller must remove the Pods of a suspended job."""

    @abstractmethod
    def pod_sets(self, job: Json) -> list[PodSet]:
        """All the Pods that it runs at once, in 1 to 18 sets whose names are DNS labels."""

    @abstractmethod
    def outcome(self, job: Json) -> Outcome | None:
        """How it ended, or None while it has not."""

    @abstractmethod
    def pods_ready(self, job: Json) -> bool:
        """Whether its Pods are ready or have succeeded, for `waitForPodsReady`."""

    def is_active(self, job: Json) -> bool:
        """Whether it may have Pods that the manager cannot see, because they lack their template's metadata.

        A stopped job keeps its quota while this is true, as it does while the manager sees any of its Pods.
        """
        return False

    def set_template(self, job: Json, pod_set: str, template: Json) -> None:  # noqa: B027
        """Where `pod_sets` gives a copy: store its labels, annotations, node selector, tolerations and gates."""

    def ignores(self, job: Json) -> bool:
        """Whether to leave it alone even though it names a queue."""
        return False

    def pod_priority_class(self, job: Json) -> str | None:
        """A PriorityClass that it names outside its templates."""
        return None

    def reclaimable(self, job: Json) -> Mapping[str, int]:
        """By pod set, the Pods that it will never need again."""
        return {}

    def resize(self, job: Json, pod_set: str, count: int) -> None:
        """Run a pod set that has a `min_count` with this many Pods."""
        raise NotImplementedError(f"{self.resource.kind} has a min_count but cannot be resized")

    def unlock_templates(self, job: Json) -> bool:
        """Edit the status of a suspended job so that its templates may change. False if there is no need."""
        return False

    def runs_again(self, job: Json, old: Json) -> bool:
        """Whether this edit of a job that has ended makes its controller run it anew. Such an edit is refused."""
        return False

    def problems(self, job: Json, old: Json | None) -> Iterator[FieldError]:
        """What to refuse when the job is created, or changed from `old`."""
        return iter(())

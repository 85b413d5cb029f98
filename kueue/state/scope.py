"""This module decides which jobs we queue. The webhooks and the controllers both ask here, so they cannot disagree."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Self

from kueue.api.frameworks import FRAMEWORKS
from kueue.jobs.fields import queue_name
from kueue.objects import Json, Resource, controller_of, make_key
from kueue.objects.builtin import REPLICA_SETS
from kueue.selectors import Selector

if TYPE_CHECKING:
    from kueue.api.config import Configuration

GroupKind = tuple[str, str]
Find = Callable[[Resource, str], Awaitable[Json | None]]

MOST_ANCESTORS = 10


class Ownership(Enum):
    INDEPENDENT = "independent"
    CHILD = "child"  # An ancestor is queued, and its Workload pays for this object.
    ORPHAN = "orphan"  # An ancestor is gone, so the garbage collector is about to delete or release this object.


@dataclass(frozen=True, slots=True)
class Lineage:
    ownership: Ownership
    ancestor: Json | None = None  # For a child, this is the topmost ancestor that is queued.


@dataclass(frozen=True, slots=True)
class Scope:
    namespaces: Selector
    unlabelled_jobs: bool = False
    queued_kinds: frozenset[GroupKind] = frozenset()  # These are queued by us or by an external controller.
    # These are the queued kinds, and the kinds that may stand between such a job and its Pods.
    owner_kinds: Mapping[GroupKind, Resource] = field(default_factory=dict)

    @classmethod
    def from_config(cls, config: "Configuration") -> Self:
        integrations = config.integrations
        queued = [*(FRAMEWORKS[name] for name in integrations.frameworks), *integrations.external_kinds]
        queued += [each.resource for each in integrations.custom_frameworks]
        return cls(
            config.managed_jobs_namespace_selector,
            config.manage_jobs_without_queue_name,
            frozenset((each.group, each.kind) for each in queued),
            {(each.group, each.kind): each for each in (*queued, REPLICA_SETS, *FRAMEWORKS.values())},
        )

    def manages(self, job: Json, namespace_labels: Mapping[str, str]) -> bool:
        return self.wants(job) and self.namespaces.matches(namespace_labels)

    def wants(self, job: Json) -> bool:
        """Whether the job asks to be queued. Its namespace and its owners may still rule that out."""
        return self.unlabelled_jobs or bool(queue_name(job))

    def has_job_owner(self, obj: Json) -> bool:
        """Whether its controller is of a kind that may be queued, or may lead to one that is."""
        return (reference := controller_of(obj)) is not None and _kind(reference) in self.owner_kinds

    async def lineage(self, obj: Json, find: Find) -> Lineage:
        """Follow the controller references upward. An object whose owner is of no job kind costs no look-up."""
        lineage, namespace = Lineage(Ownership.INDEPENDENT), obj["metadata"]["namespace"]
        for _ in range(MOST_ANCESTORS):
            if (reference := controller_of(obj)) is None or (kind := _kind(reference)) not in self.owner_kinds:
                break
            owner = await find(self.owner_kinds[kind], make_key(namespace, reference["name"]))
            if owner is None or owner["metadata"]["uid"] != reference["uid"]:
                return lineage if lineage.ancestor else Lineage(Ownership.ORPHAN)
            if kind in self.queued_kinds and self.wants(owner):
                lineage = Lineage(Ownership.CHILD, owner)
            obj = owner
        return lineage

    async def takes_default_queue(self, obj: Json, find: Find) -> bool:
        """Whether an object with no queue label gets the default queue. It does not if its owner could be queued."""
        if (reference := controller_of(obj)) is not None and _kind(reference) in self.queued_kinds:
            return False
        return (await self.lineage(obj, find)).ownership is Ownership.INDEPENDENT


def _kind(reference: Json) -> GroupKind:
    return reference["apiVersion"].rpartition("/")[0], reference["kind"]

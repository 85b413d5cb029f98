"""Which jobs are ours to queue. The webhooks and the controllers both ask here, so they cannot disagree."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from kueue.jobs.fields import queue_name
from kueue.objects import Json
from kueue.selectors import Selector

if TYPE_CHECKING:
    from kueue.api.config import Configuration


@dataclass(frozen=True, slots=True)
class Scope:
    namespaces: Selector
    unlabelled_jobs: bool = False

    @classmethod
    def from_config(cls, config: "Configuration") -> Self:
        return cls(config.managed_jobs_namespace_selector, config.manage_jobs_without_queue_name)

    def manages(self, job: Json, namespace_labels: Mapping[str, str]) -> bool:
        return self.wants(job) and self.namespaces.matches(namespace_labels)

    def wants(self, job: Json) -> bool:
        """Whether it would be managed in a namespace that is."""
        return self.unlabelled_jobs or bool(queue_name(job))

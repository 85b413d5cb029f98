"""This module finds the MultiKueue adapter of each kind that the configuration dispatches."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from kueue.api.frameworks import BUILT_IN, with_pods
from kueue.jobs.adapter import Adapter
from kueue.jobs.kinds.common import BuiltInAdapter, adapter_class
from kueue.jobs.multikueue.adapter import ManagedBy, MultiKueueAdapter
from kueue.jobs.pods.membership import pod_owners
from kueue.jobs.pods.parents import parent_reference, parents_for
from kueue.jobs.pods.single import SinglePod
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, Resource, controller_of

if TYPE_CHECKING:
    from kueue.api.config import Configuration


def owner_of(workload: Workload) -> Json | None:
    """Return the owner reference of the job that is dispatched with the Workload."""
    return parent_reference(workload.obj) or controller_of(workload.obj) or next(iter(pod_owners(workload.obj)), None)


class MultiKueueAdapters:
    def __init__(self, config: "Configuration", adapters: Iterable[Adapter]) -> None:
        self.all = _dispatched(config, list(adapters)) if config.gates.enabled("MultiKueue") else []
        self._by_name = {(kind.resource.group, kind.resource.kind): kind for kind in self.all}

    def of(self, reference: Json | None) -> MultiKueueAdapter | None:
        """Return the adapter for an object or an owner reference, or None if its kind is not dispatched."""
        if not reference:
            return None
        return self._by_name.get((reference["apiVersion"].rpartition("/")[0], reference["kind"]))


def _dispatched(config: "Configuration", adapters: list[Adapter]) -> list[MultiKueueAdapter]:
    enabled, frameworks = config.gates.enabled, config.integrations.frameworks
    queued = [*adapters, *([SinglePod()] if "pod" in with_pods(frameworks) else []), *parents_for(frameworks)]
    built_in = (each.for_multikueue(enabled) for each in queued if isinstance(each, BuiltInAdapter))
    external = config.multi_kueue.external_frameworks if enabled("MultiKueueAdaptersForCustomJobs") else ()
    return [*filter(None, built_in), *(_external(each.name, adapters) for each in external)]


def _external(name: str, adapters: list[Adapter]) -> MultiKueueAdapter:
    """`name` is written as `Kind.version.group`."""
    kind, version, group = name.split(".", 2)
    own = next((each for each in adapters if (each.resource.group, each.resource.kind) == (group, kind)), None)
    return MultiKueueAdapter(own.resource if own else Resource(group, version, "", kind), own, _managed_by_in(group))


def _managed_by_in(group: str) -> ManagedBy | None:
    """An external kind is taken to keep `managedBy` where the built-in kinds of its API group do."""
    return next((adapter_class(each).managed_by for each in BUILT_IN if each.resource.group == group), None)

"""This module keeps the job webhooks of a kustomize installation in step with `managedJobsNamespaceSelector`.

Otherwise an outage would refuse the jobs of namespaces that we do not manage. The chart renders the selector itself,
and kustomize cannot. A Helm release is left alone, because a write to its selectors could make an upgrade conflict.
"""

from collections.abc import Iterator
from typing import get_args

from kueue.api.frameworks import FRAMEWORKS
from kueue.controllers.runtime.context import Context
from kueue.install.naming import Install
from kueue.install.selector_terms import with_managed_namespaces
from kueue.install.webhooks import Action, labelled_entries, shared_entries
from kueue.objects import Json, labels_of
from kueue.objects.builtin import MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS
from kueue.objects.patches import fenced_diff

_MANAGED_BY = "app.kubernetes.io/managed-by"


class JobWebhooksController:
    def __init__(self, context: Context, install: Install) -> None:
        self._context = context
        self._resources = {
            install.mutating_webhooks: MUTATING_WEBHOOKS,
            install.validating_webhooks: VALIDATING_WEBHOOKS,
        }
        self._webhook_names = {entry["name"] for entry in _job_entries(install)}
        self._queue = context.background_queue("job-webhooks", self._reconcile)

    def note_change(self, name: str, _old: Json | None, _new: Json | None) -> None:
        """Call this for each webhook configuration when this replica starts to lead, and at each change."""
        if name in self._resources:
            self._queue.add(name)

    async def _reconcile(self, name: str) -> None:
        client, resource = self._context.client, self._resources[name]
        stored = await client.find(resource, name)
        if stored is None or labels_of(stored).get(_MANAGED_BY) != "kustomize":
            return
        wanted = with_managed_namespaces(stored, self._webhook_names, self._context.scope.namespaces)
        if wanted != stored:
            await client.merge_patch(resource, name, fenced_diff(stored, wanted))


def _job_entries(install: Install) -> Iterator[Json]:
    for action in get_args(Action):
        yield from shared_entries(action, install, {"service": {}})
        for framework in FRAMEWORKS:
            yield from labelled_entries(action, install, {"service": {}}, framework)

"""Pointing the second pair of webhook configurations at just the namespaces where a job with no queue label matters.

Everywhere else such jobs never reach us, so an outage of the manager cannot refuse them.
The kinds of the user's own get all their entries here.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence

import orjson

from kueue.api import names
from kueue.api.resources import LOCAL_QUEUES
from kueue.controllers.context import Context
from kueue.install.naming import Install
from kueue.install.selector_terms import with_webhooks
from kueue.install.webhooks import Action, custom_entries, unlabelled_entries
from kueue.jobs.adapter import Adapter
from kueue.jobs.pods.parents import GroupParent, parents_for
from kueue.jobs.pods.single import SinglePod
from kueue.kube.cache import Cache
from kueue.lifecycle.actions import Notice
from kueue.objects import Json, Resource, annotations_of, dig, key_of, labels_of, split_key
from kueue.objects.builtin import MUTATING_WEBHOOKS, NAMESPACES, VALIDATING_WEBHOOKS
from kueue.objects.patches import fenced_diff
from kueue.objects.times import parse_time

# Namespaces that are covered but not yet searched for jobs that came too early, with the time to search from.
UNSWEPT = "kueue-py.io/unswept-namespaces"
SPREAD_SECONDS = 1.0  # For every API server to take up a changed configuration.

_KEY = "unlabelled"
_NOT_QUEUED = "Made before the LocalQueue default took effect, so it runs outside quota. Make it again to queue it."
_NAME_LABEL = "kubernetes.io/metadata.name"


class UnlabelledController:
    def __init__(self, context: Context, install: Install, adapters: Sequence[Adapter]) -> None:
        self._context = context
        self._client = context.client
        self._install = install
        self._adapters = adapters
        self._relabelled_at: dict[str, float] = {}
        self._queue = context.background_queue("unlabelled-webhooks", self._reconcile)
        self._pairs: dict[Action, tuple[Resource, str, str]] = {
            "validate": (VALIDATING_WEBHOOKS, install.validating_webhooks, install.unlabelled_validating_webhooks),
            "mutate": (MUTATING_WEBHOOKS, install.mutating_webhooks, install.unlabelled_mutating_webhooks),
        }
        context.start_with(self._queue, lambda: [_KEY])
        context.watch(LOCAL_QUEUES, self._local_queue_changed)
        context.watch(NAMESPACES, self._namespace_changed)
        # The main configurations are watched too, because their address and CA are copied.
        for resource, name in install.webhook_configurations:
            cache = Cache(context.client, resource, field_selector=f"metadata.name={name}", metadata_only=True)
            cache.subscribe(lambda *_: self._queue.add(_KEY))
            context.while_leading(cache.run)

    def _local_queue_changed(self, key: str, old: Json | None, new: Json | None) -> None:
        if split_key(key)[1] == names.DEFAULT_LOCAL_QUEUE and (old is None or new is None):
            self._queue.add(_KEY)

    def _namespace_changed(self, name: str, old: Json | None, new: Json | None) -> None:
        if f"{name}/{names.DEFAULT_LOCAL_QUEUE}" in self._context.picture.local_queues:
            if old is not None and new is not None and labels_of(old) != labels_of(new):
                self._relabelled_at[name] = int(time.time())
            self._queue.add(_KEY)

    def _default_queues(self) -> dict[str, float]:
        """Each managed namespace that has one, and since when."""
        picture, found = self._context.picture, {}
        for key, queue in picture.local_queues.items():
            namespace, name = split_key(key)
            labels = picture.namespace_labels.get(namespace)
            if name == names.DEFAULT_LOCAL_QUEUE and labels and self._context.scope.namespaces.matches(labels):
                created = parse_time(queue["metadata"]["creationTimestamp"])
                found[namespace] = max(created, self._relabelled_at.get(namespace, 0))
        return found

    async def _reconcile(self, _key: str) -> None:
        defaults = self._default_queues()
        await self._cover("validate", defaults)
        stored = await self._cover("mutate", defaults)
        self._relabelled_at.clear()
        if stored is not None and (unswept := _unswept(stored)):
            await asyncio.sleep(SPREAD_SECONDS)
            for namespace in unswept.keys() & defaults.keys():
                await self._sweep(namespace, unswept[namespace])
            await self._client.merge_patch(
                MUTATING_WEBHOOKS, key_of(stored), {"metadata": {"annotations": {UNSWEPT: None}}}
            )

    async def _cover(self, action: Action, defaults: dict[str, float]) -> Json | None:
        resource, main_name, name = self._pairs[action]
        stored, main = await self._client.find(resource, name), await self._client.find(resource, main_name)
        if stored is None or main is None or not main.get("webhooks"):
            return None
        client_config = self._client_config(main, stored)
        wanted = with_webhooks(stored, self._entries(action, client_config, defaults))
        if wanted == stored:
            return stored
        if action == "mutate" and (added := defaults.keys() - _covered(stored)):
            unswept = orjson.dumps({**_unswept(stored), **{namespace: defaults[namespace] for namespace in added}})
            wanted["metadata"]["annotations"] = {**annotations_of(wanted), UNSWEPT: unswept.decode()}
        return await self._client.merge_patch(resource, name, fenced_diff(stored, wanted))

    def _client_config(self, main: Json, stored: Json) -> Json:
        """Return the main configuration's address and CA, which cert-manager or an administrator may change.

        The manager's own CA injector writes to both configurations, one after the other. Copying the CA in between
        would undo its write, so in that case the stored CA is kept.
        """
        client_config: Json = main["webhooks"][0]["clientConfig"]
        if self._context.config.internal_cert_management.enable and stored.get("webhooks"):
            injected = dig(stored["webhooks"][0], "clientConfig", "caBundle")
            return client_config | ({"caBundle": injected} if injected else {})
        return client_config

    def _entries(self, action: Action, client_config: Json, defaults: dict[str, float]) -> list[Json]:
        scope, integrations = self._context.scope, self._context.config.integrations
        custom = [each.resource for each in integrations.custom_frameworks]
        if scope.unlabelled_jobs:
            selector = scope.namespaces.to_json()
        elif defaults:
            selector = {"matchExpressions": [{"key": _NAME_LABEL, "operator": "In", "values": sorted(defaults)}]}
        else:
            return custom_entries(action, self._install, client_config, custom, scope.namespaces, None)
        return [
            *unlabelled_entries(action, self._install, client_config, selector, integrations.frameworks),
            *custom_entries(action, self._install, client_config, custom, scope.namespaces, selector),
        ]

    async def _sweep(self, namespace: str, since: float) -> None:
        """Queue the jobs that were made after the LocalQueue but before the webhook covered them."""
        context, frameworks = self._context, self._context.config.integrations.frameworks
        for adapter in (each for each in self._adapters if context.caches[each.resource].available):
            async for job in self._missed(adapter, namespace, since):
                labels = {**labels_of(job), names.QUEUE_NAME: names.DEFAULT_LOCAL_QUEUE}
                # No webhook has seen it, so a submitter that it names is only its own claim.
                notes = {key: value for key, value in annotations_of(job).items() if key != names.SUBMITTER}
                labelled = {**job, "metadata": {**job["metadata"], "labels": labels, "annotations": notes}}
                await self._client.merge_patch(adapter.resource, key_of(job), fenced_diff(job, labelled))
        # A Pod cannot be gated afterwards, and we delete none that was never ours. A Deployment's are told singly.
        parents = (each for each in parents_for(frameworks) if isinstance(each, GroupParent))
        ungated: list[Adapter] = [each for each in parents if context.caches[each.resource].available]
        for adapter in (*ungated, SinglePod()) if "pod" in frameworks else ungated:
            async for job in self._missed(adapter, namespace, since):
                context.writer.tell(Notice(job, "NotQueued", _NOT_QUEUED, warning=True))

    async def _missed(self, adapter: Adapter, namespace: str, since: float) -> AsyncIterator[Json]:
        context = self._context
        async for page in self._client.pages(adapter.resource, namespace, f"!{names.QUEUE_NAME}"):
            for job in page["items"]:
                is_new = parse_time(job["metadata"]["creationTimestamp"]) >= since and not adapter.outcome(job)
                if is_new and not adapter.ignores(job) and await context.scope.takes_default_queue(job, context.find):
                    yield job


def _unswept(configuration: Json) -> dict[str, float]:
    unswept: dict[str, float] = orjson.loads(annotations_of(configuration).get(UNSWEPT, "{}"))
    return unswept


def _covered(configuration: Json) -> set[str]:
    entries = configuration.get("webhooks") or ()
    terms = (term for entry in entries for term in dig(entry, "namespaceSelector", "matchExpressions") or ())
    return {
        name for term in terms if term["key"] == _NAME_LABEL and term["operator"] == "In" for name in term["values"]
    }

"""This module keeps the cluster state's DeviceClasses, claim templates and device survey current, on every replica.

Nothing is watched unless the configuration lets it change what a Workload is charged. ResourceSlices are watched only
once a device selector needs them.
"""

import asyncio
from collections.abc import Iterable

from kueue.api.resources import WORKLOADS
from kueue.controllers.runtime.context import Context
from kueue.controllers.runtime.informers import without_last_applied
from kueue.objects import Json
from kueue.objects.builtin import DEVICE_CLASSES, RESOURCE_CLAIM_TEMPLATES, RESOURCE_SLICES
from kueue.state.devices.matching import examine
from kueue.state.devices.requests import template_keys
from kueue.state.queues import intent_changed

_TEMPLATE = "claim template"


class DeviceWatch:
    def __init__(self, context: Context) -> None:
        self._state = context.state
        self._devices = context.state.translator.devices
        self._informers = context.informers
        self._workloads = context.informers[WORKLOADS]
        self._changed = asyncio.Event()
        self._questions_changed = False
        settings = context.state.settings
        policy, counting = settings.devices, settings.counting
        # With none of these, an extended resource is charged alike whether or not devices stand behind it.
        if policy.enabled and (policy.mappings or counting.excluded_prefixes or counting.transformations):
            context.informers.add(DEVICE_CLASSES, optional=True).subscribe(self._class_changed)
        if policy.enabled and policy.mappings:
            self._workloads.add_index(_TEMPLATE, template_keys)
            self._templates = context.informers.add(RESOURCE_CLAIM_TEMPLATES, optional=True)
            self._templates.subscribe(self._template_changed)
            self._templates.on_listed.append(self._note_whether_served)
            self._slices = context.informers.filtered.add(RESOURCE_SLICES, "", without_last_applied, optional=True)
            self._slices.subscribe(self._slice_changed)
            context.on_every_replica(self._run_survey)

    def _class_changed(self, name: str, old: Json | None, new: Json | None) -> None:
        if intent_changed(old, new):
            self._devices.set_class(name, new)
            self._ask_again()
            self._refresh(self._workloads.keys())

    def _template_changed(self, key: str, _old: Json | None, new: Json | None) -> None:
        self._devices.set_template(key, new)
        self._ask_again()
        self._refresh(self._workloads.by_index(_TEMPLATE, key))

    def _slice_changed(self, name: str, _old: Json | None, new: Json | None) -> None:
        self._devices.matcher.set_slice(name, None if new is None else new["spec"])
        self._changed.set()

    def _note_whether_served(self) -> None:
        if self._devices.served != self._templates.available:
            self._devices.served = self._templates.available
            self._refresh_claimants()

    def _ask_again(self) -> None:
        self._questions_changed = True
        self._changed.set()

    async def _run_survey(self) -> None:
        matcher = self._devices.matcher
        while True:
            if not matcher.busy:
                await self._changed.wait()
            self._changed.clear()
            if self._questions_changed:
                self._questions_changed = False
                if questions := self._devices.queries():
                    self._informers.filtered.start(self._slices)
                    await self._slices.synced.wait()
                matcher.ask(questions)
            for question, name, published in matcher.tasks():
                matcher.record(question, name, published, await asyncio.to_thread(examine, question, published))
            if matcher.conclude():
                self._refresh_claimants()

    def _refresh_claimants(self) -> None:
        templates = self._workloads.index_values(_TEMPLATE)
        self._refresh(key for template in templates for key in self._workloads.by_index(_TEMPLATE, template))

    def _refresh(self, workloads: Iterable[str]) -> None:
        self._state.translator.clear_cache()
        self._state.on_stale(list(workloads))

"""This module replaces a manager's HTTP transport with a link to the simulated store, and injects every fault."""

import asyncio
import contextlib
import time
from dataclasses import dataclass
from types import SimpleNamespace

import orjson

from kueue.api import resources
from kueue.kube.client.errors import Forbidden, KubeError, NotFound, Undecided, Unreachable
from kueue.objects import builtin, make_key
from kueue.objects.patches import merged
from tests.simulation.selection import selects
from tests.simulation.store import Event

PLAYED = {
    resource.plural: resource
    for resource in (
        builtin.NAMESPACES,
        builtin.CONFIG_MAPS,
        builtin.JOBS,
        builtin.PODS,
        resources.WORKLOAD_PRIORITY_CLASSES,
        resources.RESOURCE_FLAVORS,
        resources.COHORTS,
        resources.CLUSTER_QUEUES,
        resources.LOCAL_QUEUES,
        resources.WORKLOADS,
    )
}
LATEST_LANDING = 1.5  # This is the server's own timeout: a write is committed by then or never.
LONGEST_STALL = 2.0
WRITE_FAULTS = ("lost", "unanswered", "late", "error", "refused", "conflict", "slow")
WATCH_FAULTS = ("delayed", "repeated", "dropped", "expired")

_EXPIRED = {"type": "ERROR", "object": {"code": 410, "reason": "Expired"}}


@dataclass
class FaultRates:
    """These are the chances of a fault for each write and each watch event, and of a restart at the end."""

    write: float = 0.0
    watch: float = 0.0
    crash: float = 0.0
    restart: float = 0.5  # Only some seeds restart, because starting a manager is the slowest part of a seed.
    write_faults: tuple = WRITE_FAULTS


class Link:
    server = "the store"
    most_reply_bytes = None
    writes_under_way = 0

    def __init__(self, store, chance, fault_rates, note):
        self.cut = asyncio.Event()  # This is set when the link's manager has crashed.
        self._store = store
        self._chance = chance
        self._fault_rates = fault_rates
        self._note = note

    async def fetch(self, call):
        if call.method != "GET":
            await self._travel()
        reply = self._read(call) if call.method == "GET" else await self._write(call)
        await self._travel()
        return orjson.dumps(reply)

    @contextlib.asynccontextmanager
    async def open(self, call):
        """A watch. It ends only by a fault."""
        kind, backlog = PLAYED[call.resource].kind, asyncio.Queue()

        def listen(event):
            if event.obj["kind"] == kind and (seen := self._as_selected(event, call.query)):
                backlog.put_nowait((time.monotonic(), seen))

        for event in self._store.events[int(call.query["resourceVersion"]) :]:
            listen(event)
        self._store.listeners.append(listen)
        try:
            yield SimpleNamespace(content=SimpleNamespace(iter_any=lambda: self._stream(kind, backlog)))
        finally:
            self._store.listeners.remove(listen)

    def _as_selected(self, event, query):
        """To a watch with a selector, an object that begins to match is added, and one that ceases to is deleted."""
        before = self._store.before(event)
        matched = before is not None and selects(query, before)
        if event.change != "DELETED" and selects(query, event.obj):
            return event._replace(change="MODIFIED" if matched else "ADDED")
        if not matched:
            return None
        version = event.obj["metadata"]["resourceVersion"]
        return Event("DELETED", merged(before, {"metadata": {"resourceVersion": version}}))

    async def _stream(self, kind, backlog):
        while True:
            made, event = await backlog.get()
            line = orjson.dumps({"type": event.change, "object": event.obj}) + b"\n"
            fault = self._fault(
                self._fault_rates.watch * _weight(kind),
                WATCH_FAULTS,
                f"{kind} event {event.obj['metadata']['resourceVersion']}",
            )
            if fault not in (None, "repeated"):
                await asyncio.sleep(made + self._chance.uniform(0, LONGEST_STALL) - time.monotonic())
            if fault == "dropped":
                raise Unreachable("the watch was cut")
            if fault == "expired":
                line = orjson.dumps(_EXPIRED) + b"\n"
            yield line * 2 if fault == "repeated" else line

    async def _travel(self):
        await asyncio.sleep(self._chance.uniform(0.001, 0.03))
        await self._hang_if_cut()

    async def _hang_if_cut(self):
        if self.cut.is_set():
            await asyncio.Future()

    def _fault(self, likelihood, kinds, subject):
        if self.cut.is_set() or self._chance.random() >= likelihood:
            return None
        self._note(fault := self._chance.choice(kinds), subject)
        return fault

    def _read(self, call):
        kind, key, _ = _place(call)
        if call.verb != "list":
            return self._store.get(kind, key)
        # For a list, the key is empty, or is a namespace and a slash.
        items = [
            obj for each, obj in self._store.objects[kind].items() if each.startswith(key) and selects(call.query, obj)
        ]
        return {"metadata": {"resourceVersion": self._store.version}, "items": items}

    async def _write(self, call):
        subject = f"{call.verb} {call.resource} {_place(call)[1]}"
        weight = _weight(_place(call)[0])
        fault = self._fault(self._fault_rates.write * weight, self._fault_rates.write_faults, subject)
        if self._fault(self._fault_rates.crash * weight, ("crash",), subject):
            self.cut.set()
        if fault == "refused":
            raise Forbidden(403, "Forbidden", "a webhook refused it")
        if fault == "error":
            raise Undecided("internal error", 500)
        if fault == "conflict":
            self._touch(call)
        if fault in ("late", "unanswered"):
            delay = self._chance.uniform(0, LATEST_LANDING) if fault == "late" else 0
            asyncio.get_running_loop().call_later(delay, self._land_unheard, call)
        if fault in ("lost", "late", "unanswered"):
            await asyncio.sleep(self._chance.uniform(0, 0.5))
            raise Unreachable("timed out")
        reply = self._land(call)
        if fault == "slow":
            await asyncio.sleep(self._chance.uniform(0, 1))
        return reply

    def _touch(self, call):
        """Somebody else writes first."""
        kind, key, _ = _place(call)
        with contextlib.suppress(NotFound):
            self._store.patch(kind, key, {"metadata": {"annotations": {"touched": self._store.version}}})

    def _land_unheard(self, call):
        with contextlib.suppress(KubeError):
            self._land(call)

    def _land(self, call):
        (kind, key, subresource), body = _place(call), orjson.loads(call.body)
        match call.verb, subresource:
            case "create", "":
                return self._store.create(body)
            case "patch", _:
                return self._store.patch(kind, key, body, subresource)
            case "apply", "status":
                return self._store.apply_status(body, call.query["fieldManager"])
            case "apply", "":
                exists = key in self._store.objects[kind]
                return self._store.patch(kind, key, body) if exists else self._store.create(body)
            case "delete", "":
                preconditions = map(body["preconditions"].get, ("uid", "resourceVersion"))
                options = {"propagation": body["propagationPolicy"], "grace_seconds": body["gracePeriodSeconds"]}
                return self._store.delete(kind, key, *preconditions, **options)
        raise NotImplementedError(f"{call.verb} {call.path}")


def _weight(kind):
    """Faults go mostly where quota is at stake."""
    return 1 if kind in ("Job", "Pod", "Workload") else 0.3


def _place(call):
    """The kind, the key and the subresource."""
    plural, _, subresource = call.resource.partition("/")
    if plural not in PLAYED:
        raise NotFound(404, "NotFound", f"the store has no {plural}")
    before, _, after = call.path.rpartition(f"/{plural}")
    name = after.removeprefix("/").partition("/")[0]
    return PLAYED[plural].kind, make_key(before.partition("/namespaces/")[2], name), subresource

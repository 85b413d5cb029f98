"""This module writes Kubernetes Events in the lazy lane.

A repeated Event raises the count of the first. Events are dropped only under overload, at shutdown, or when the API
server does not take them.
"""

import asyncio
import hashlib
import logging
import time
from collections import OrderedDict
from dataclasses import dataclass

import orjson

from kueue.kube.client.errors import AlreadyExists, KubeError, NotFound, Undecided
from kueue.kube.client.rest import Client
from kueue.kube.runtime.lanes import Pacer
from kueue.kube.runtime.workqueue import WorkQueue
from kueue.objects import Json, make_key
from kueue.objects.builtin import EVENTS
from kueue.objects.times import format_time

MAX_MESSAGE_BYTES = 1024
REMEMBERED = 2048
ATTEMPTS = 5
RETRY_SECONDS = 2.0
WORKERS = 2

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Unsent:
    content: bytes  # This is the JSON of the fields that make two Events the same.
    first: int  # This time is in nanoseconds, so it also makes the Event's name unique.
    last: int
    count: int = 1
    attempts: int = 0


class EventRecorder:
    def __init__(self, client: Client, pacer: Pacer, component: str, capacity: int = 10_000) -> None:
        self.dropped = 0
        self.queue = WorkQueue("events", self._send, WORKERS, pacer)
        self._client = client
        self._component = component
        self._capacity = capacity
        self._unsent: dict[str, _Unsent] = {}
        self._sent: OrderedDict[str, tuple[str, int]] = OrderedDict()  # This holds each Event's key and count.

    def record(self, obj: Json, event_type: str, reason: str, message: str, *, component: str = "") -> None:
        """`obj` needs its apiVersion, kind, and metadata's name and uid. `event_type` is Normal or Warning."""
        subject = {"apiVersion": obj["apiVersion"], "kind": obj["kind"]}
        subject |= {field: obj["metadata"].get(field) for field in ("namespace", "name", "uid")}
        content = orjson.dumps([subject, event_type, reason, _truncated(message), component or self._component])
        digest, now = hashlib.blake2b(content, digest_size=12).hexdigest(), time.time_ns()
        if unsent := self._unsent.get(digest):
            unsent.count, unsent.last = unsent.count + 1, now
        elif len(self._unsent) >= self._capacity:
            self.dropped += 1
        else:
            # The copy avoids keeping orjson's oversized buffer.
            self._unsent[digest] = _Unsent(bytes(memoryview(content)), now, now)
            self.queue.add(digest)

    async def run(self) -> None:
        await self.queue.run()

    async def flush(self, seconds: float = 2.0) -> None:
        """Write as many Events as this time allows, without yielding to urgent work, and drop the rest."""
        digests = iter(list(self._unsent))

        async def drain() -> None:
            for digest in digests:
                await self._send(digest)

        try:
            async with asyncio.timeout(seconds):
                await asyncio.gather(*(drain() for _ in range(4 * WORKERS)))
        except TimeoutError:
            log.warning("Dropping events at shutdown", extra={"events": len(self._unsent)})
        self.dropped += sum(unsent.count for unsent in self._unsent.values())
        self._unsent.clear()

    async def _send(self, digest: str) -> float | None:
        if (unsent := self._unsent.pop(digest, None)) is None:
            return None
        try:
            self._sent[digest] = await self._repeat(digest, unsent) or await self._create(unsent)
        except asyncio.CancelledError:
            self._put_back(digest, unsent)
            raise
        except KubeError as error:
            unsent.attempts += 1
            if isinstance(error, Undecided) and unsent.attempts < ATTEMPTS:
                self._put_back(digest, unsent)
                return RETRY_SECONDS * unsent.attempts
            self.dropped += unsent.count
            log.debug("Dropping an event", extra={"error": str(error)})
            return None
        self._sent.move_to_end(digest)
        if len(self._sent) > REMEMBERED:
            self._sent.popitem(last=False)
        return None

    def _put_back(self, digest: str, unsent: _Unsent) -> None:
        if newer := self._unsent.get(digest):
            unsent.count, unsent.last = unsent.count + newer.count, newer.last
        self._unsent[digest] = unsent

    async def _repeat(self, digest: str, unsent: _Unsent) -> tuple[str, int] | None:
        if digest not in self._sent:
            return None
        key, count = self._sent[digest]
        patch = {"count": count + unsent.count, "lastTimestamp": format_time(unsent.last / 1e9)}
        try:
            await self._client.merge_patch(EVENTS, key, patch)
        except NotFound:  # Events expire.
            return None
        return key, count + unsent.count

    async def _create(self, unsent: _Unsent) -> tuple[str, int]:
        subject, event_type, reason, message, component = orjson.loads(unsent.content)
        namespace = subject["namespace"] or "default"
        name = f"{subject['name'][:230].rstrip('.-')}.{unsent.first:x}"
        event = {
            "metadata": {"namespace": namespace, "name": name},
            "involvedObject": subject,
            "type": event_type,
            "reason": reason,
            "message": message,
            "source": {"component": component},
            "reportingComponent": component,
            "count": unsent.count,
            "firstTimestamp": format_time(unsent.first / 1e9),
            "lastTimestamp": format_time(unsent.last / 1e9),
        }
        try:
            await self._client.create(EVENTS, event)
        except AlreadyExists:
            log.debug("An earlier try had written the event", extra={"event": name})
        return make_key(namespace, name), unsent.count


def _truncated(message: str) -> str:
    encoded = message.encode(errors="replace")
    if len(encoded) > MAX_MESSAGE_BYTES:
        encoded = encoded[: MAX_MESSAGE_BYTES - 3] + b"..."
    return encoded.decode(errors="ignore")

"""This module stores an informer's objects as bytes, with indexes and listeners.

A dict of strings to bytes is small, the garbage collector has nothing in it to walk, and no reader can damage it.
"""

import logging
from collections.abc import Callable, Iterable, KeysView

import orjson

from kueue.kube.client.wire import encode_cut
from kueue.objects import Json

Listener = Callable[[str, Json | None, Json | None], None]
"""A listener gets the key, the old object and the new one. All listeners share the dicts, and must not change them."""
Indexer = Callable[[Json], Iterable[str]]
"""An indexer returns the values under which an object can be found."""

log = logging.getLogger(__name__)


def pack(obj: Json) -> bytes:
    """Return the version, a space and the JSON. Joining them also copies the JSON out of orjson's oversized buffer."""
    return b" ".join((obj["metadata"]["resourceVersion"].encode(), encode_cut(obj)))


def unpack(record: bytes) -> Json:
    obj: Json = orjson.loads(record[record.index(b" ") :])
    return obj


class Store:
    def __init__(self) -> None:
        self._records: dict[str, bytes] = {}
        self._listeners: list[Listener] = []
        # The innermost dicts are sets of keys that keep their order.
        self._indexes: dict[str, tuple[Indexer, dict[str, dict[str, None]]]] = {}

    def __len__(self) -> int:
        return len(self._records)

    def __contains__(self, key: str) -> bool:
        return key in self._records

    def __bool__(self) -> bool:
        return True

    def keys(self) -> KeysView[str]:
        """Return a live view of the keys. Copy it before an await."""
        return self._records.keys()

    def get(self, key: str) -> Json | None:
        """Return a fresh dict, which the caller may change."""
        record = self._records.get(key)
        return None if record is None else unpack(record)

    def version_of(self, key: str) -> str | None:
        record = self._records.get(key)
        return None if record is None else record[: record.index(b" ")].decode()

    def subscribe(self, listener: Listener) -> None:
        """Add a listener, and call it at once with each stored object as an addition."""
        self._listeners.append(listener)
        for key in list(self._records):
            _notify(listener, key, None, self.get(key))

    def add_index(self, name: str, indexer: Indexer) -> None:
        self._indexes[name] = indexer, {}
        for key in self._records:
            _reindex(*self._indexes[name], key, None, self.get(key))

    def by_index(self, name: str, value: str) -> list[str]:
        return list(self._indexes[name][1].get(value, ()))

    def index_values(self, name: str) -> list[str]:
        return list(self._indexes[name][1])

    def _put(self, key: str, obj: Json) -> None:
        old = self.get(key)
        if old is not None and old["metadata"].get("uid") != obj["metadata"].get("uid"):
            self._remove(key)
            old = None
        self._records[key] = pack(obj)
        self._announce(key, old, obj)

    def _remove(self, key: str) -> None:
        if (record := self._records.pop(key, None)) is not None:
            self._announce(key, unpack(record), None)

    def _announce(self, key: str, old: Json | None, new: Json | None) -> None:
        for indexer, index in self._indexes.values():
            _reindex(indexer, index, key, old, new)
        for listener in self._listeners:
            _notify(listener, key, old, new)


def _notify(listener: Listener, key: str, old: Json | None, new: Json | None) -> None:
    try:
        listener(key, old, new)
    except Exception:
        log.exception("A listener failed", extra={"key": key})


def _reindex(indexer: Indexer, index: dict[str, dict[str, None]], key: str, old: Json | None, new: Json | None) -> None:
    before, after = _values(indexer, key, old), _values(indexer, key, new)
    for value in before - after:
        members = index.get(value, {})
        members.pop(key, None)
        if not members:
            index.pop(value, None)
    for value in after - before:
        index.setdefault(value, {})[key] = None


def _values(indexer: Indexer, key: str, obj: Json | None) -> set[str]:
    try:
        values = () if obj is None else indexer(obj) or ()
        return {values} if isinstance(values, str) else set(values)
    except Exception:
        log.exception("An index skipped an object", extra={"key": key})
        return set()

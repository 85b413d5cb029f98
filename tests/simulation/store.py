"""As much of an API server as the manager's safety rests on: versions, preconditions, finalizers and status apply.

It validates nothing and calls no webhook. `test_store.py` holds it to a real one. A stored object never changes.
"""

import time
from collections import defaultdict
from typing import NamedTuple

from kueue.kube.errors import AlreadyExists, Conflict, NotFound
from kueue.objects import key_of
from kueue.objects.meta import finalizers_of, is_deleting
from kueue.objects.patches import merged
from kueue.objects.times import format_time


class Event(NamedTuple):
    change: str
    obj: dict


class Store:
    def __init__(self):
        self.objects = defaultdict(dict)  # By kind, then key.
        self.events = []  # The version of each is its place, from 1.
        self.listeners = []
        self._applied = {}  # By UID and field manager.

    @property
    def version(self):
        return str(len(self.events))

    def get(self, kind, key, uid=None, version=None):
        obj = self.objects[kind].get(key)
        if obj is None:
            raise NotFound(404, "NotFound", f"{kind} {key} not found")
        if uid not in (None, obj["metadata"]["uid"]) or version not in (None, obj["metadata"]["resourceVersion"]):
            raise Conflict(409, "Conflict", f"{kind} {key} has been modified")
        return obj

    def create(self, obj):
        if key_of(obj) in self.objects[obj["kind"]]:
            raise AlreadyExists(409, "AlreadyExists", f"{obj['kind']} {key_of(obj)} already exists")
        born = {"uid": f"uid-{self.version}", "generation": 1, "creationTimestamp": format_time(time.time())}
        return self._commit("ADDED", merged(obj, {"metadata": born, "status": None}))

    def patch(self, kind, key, patch, subresource=""):
        old = self.get(kind, key, version=patch.get("metadata", {}).get("resourceVersion"))
        parts = {name: part for name, part in patch.items() if (name == "status") == (subresource == "status")}
        return self._update(old, merged(old, parts))

    def apply_status(self, obj, manager):
        """What the manager applied before and now leaves out is removed. Conditions are merged by type."""
        metadata = obj["metadata"]
        old = self.get(obj["kind"], key_of(obj), metadata.get("uid"), metadata.get("resourceVersion"))
        owner = old["metadata"]["uid"], manager
        before, self._applied[owner] = self._applied.get(owner, {}), _flat(obj["status"])
        fields = {**_flat(old.get("status", {})), **self._applied[owner]}
        status = {}
        for name, value in fields.items():
            if name in before and name not in self._applied[owner]:
                continue
            if isinstance(name, tuple):
                status.setdefault("conditions", []).append(value)
            else:
                status[name] = value
        return self._update(old, {**old, "status": status})

    def delete(self, kind, key, uid=None, version=None):
        old = self.get(kind, key, uid, version)
        if not finalizers_of(old):
            self._commit("DELETED", old)
            return {"kind": "Status", "details": {"uid": old["metadata"]["uid"]}}
        if is_deleting(old):
            return old
        marks = {"deletionTimestamp": format_time(time.time()), "generation": old["metadata"]["generation"] + 1}
        return self._commit("MODIFIED", merged(old, {"metadata": marks}))

    def _update(self, old, new):
        if new == old:
            return old
        if is_deleting(new) and not finalizers_of(new):
            self._commit("DELETED", old)
            return new
        if new.get("spec") != old.get("spec"):
            new = merged(new, {"metadata": {"generation": old["metadata"]["generation"] + 1}})
        return self._commit("MODIFIED", new)

    def _commit(self, change, obj):
        obj = {**obj, "metadata": {**obj["metadata"], "resourceVersion": str(len(self.events) + 1)}}
        self.events.append(event := Event(change, obj))
        if change == "DELETED":
            del self.objects[obj["kind"]][key_of(obj)]
        else:
            self.objects[obj["kind"]][key_of(obj)] = obj
        for listener in list(self.listeners):
            listener(event)
        return obj


def _flat(status):
    conditions = {("condition", each["type"]): each for each in status.get("conditions", ())}
    return {**{name: value for name, value in status.items() if name != "conditions"}, **conditions}

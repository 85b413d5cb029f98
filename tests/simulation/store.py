"""This is as much of an API server as the manager's safety rests on.

It has versions, preconditions, finalizers, status apply, propagation policies and the graceful deletion of Pods.
It validates nothing and calls no webhook. `test_store.py` holds it to a real one. A stored object never changes.
"""

import time
from collections import defaultdict
from typing import NamedTuple

from kueue.kube.client.errors import AlreadyExists, Conflict, NotFound
from kueue.objects import dig, key_of
from kueue.objects.meta import finalizers_of, is_deleting
from kueue.objects.patches import merged
from kueue.objects.times import format_time

ORPHAN_FINALIZER = "orphan"
FOREGROUND_FINALIZER = "foregroundDeletion"
_POLICY_FINALIZERS = {"Background": [], "Orphan": [ORPHAN_FINALIZER], "Foreground": [FOREGROUND_FINALIZER]}
PROPAGATION_POLICIES = tuple(_POLICY_FINALIZERS)


class Event(NamedTuple):
    change: str
    obj: dict


class Store:
    def __init__(self):
        self.objects = defaultdict(dict)  # The objects are keyed by kind, and then by key.
        self.events = []  # An event's resourceVersion is its position in this list, counted from 1.
        self.listeners = []
        self._replaced = {}  # This holds the object that each version replaced.
        self._applied = {}  # This holds the last apply for each UID and field manager.

    @property
    def version(self):
        return str(len(self.events))

    def before(self, event):
        """Return the event's object as it was before the event, or None if it was new."""
        return self._replaced[event.obj["metadata"]["resourceVersion"]]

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

    def delete(self, kind, key, uid=None, version=None, *, propagation="Background", grace_seconds=None):
        old = self.get(kind, key, uid, version)
        finalizers = finalizers_of(old) + ([] if is_deleting(old) else _POLICY_FINALIZERS[propagation])
        grace_period = _grace_period(old, grace_seconds)
        if not finalizers and not grace_period:
            self._commit("DELETED", old)
            return {"kind": "Status", "details": {"uid": old["metadata"]["uid"]}}
        if is_deleting(old):
            return old
        marks = {
            "deletionTimestamp": format_time(time.time() + grace_period),
            "deletionGracePeriodSeconds": grace_period,
            "finalizers": finalizers or None,
            "generation": old["metadata"]["generation"] + 1,
        }
        return self._commit("MODIFIED", merged(old, {"metadata": marks}))

    def _update(self, old, new):
        if new == old:
            return old
        if is_deleting(new) and not finalizers_of(new) and not new["metadata"]["deletionGracePeriodSeconds"]:
            self._commit("DELETED", old)
            return new
        if new.get("spec") != old.get("spec"):
            new = merged(new, {"metadata": {"generation": old["metadata"]["generation"] + 1}})
        return self._commit("MODIFIED", new)

    def _commit(self, change, obj):
        obj = {**obj, "metadata": {**obj["metadata"], "resourceVersion": str(len(self.events) + 1)}}
        self.events.append(event := Event(change, obj))
        self._replaced[self.version] = self.objects[obj["kind"]].get(key_of(obj))
        if change == "DELETED":
            del self.objects[obj["kind"]][key_of(obj)]
        else:
            self.objects[obj["kind"]][key_of(obj)] = obj
        for listener in list(self.listeners):
            listener(event)
        return obj


def has_ended(pod):
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def _grace_period(obj, asked):
    """Only a Pod that may be running on a node gets one."""
    if obj["kind"] != "Pod" or not obj["spec"].get("nodeName") or has_ended(obj):
        return 0
    return obj["spec"].get("terminationGracePeriodSeconds", 30) if asked is None else asked


def _flat(status):
    conditions = {("condition", each["type"]): each for each in status.get("conditions", ())}
    return {**{name: value for name, value in status.items() if name != "conditions"}, **conditions}

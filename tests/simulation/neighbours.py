"""This module plays the parts of Kubernetes that act beside the manager.

They are the Job controller, the scheduler with the kubelets, and the garbage collector. Each reacts to the store's
events after a random delay.
"""

import asyncio
import time
from collections import Counter

from kueue.objects import annotations_of, builtin, controller_of, dig, key_of, labels_of, make_key
from kueue.objects.conditions import is_true
from kueue.objects.meta import finalizers_of, is_deleting, owner_reference
from kueue.objects.times import format_time
from kueue.sandbox.nodes import DEAD_NODE, RUN_SECONDS, STOP_SECONDS, node
from tests.simulation.store import FOREGROUND_FINALIZER, ORPHAN_FINALIZER, has_ended
from tests.support import builders

NODES = ("node-0", "node-1")


def start_neighbours(store, chance):
    for name in NODES:
        store.create(node(name))
    for neighbour in (JobController, Kubelets, GarbageCollector):
        store.listeners.append(neighbour(store, chance).hear)


class Neighbour:
    def __init__(self, store, chance):
        self._store = store
        self._chance = chance
        self._loop = asyncio.get_running_loop()

    def _soon(self, action, *arguments):
        self._loop.call_later(self._chance.choice((0.05, 0.2, 1.5)) * self._chance.random(), action, *arguments)

    def _dependents(self, owner, *kinds):
        objects = (obj for kind in kinds for obj in self._store.objects[kind].values())
        return [obj for obj in objects if dig(controller_of(obj), "uid") == owner["metadata"]["uid"]]


class JobController(Neighbour):
    """As the real one does, it stops counting a Pod as active as soon as that Pod is deleted."""

    def __init__(self, store, chance):
        super().__init__(store, chance)
        self._succeeded = Counter()  # The key is the Job's UID.
        self._due = set()

    def hear(self, event):
        if event.obj["kind"] == "Job":
            self._enqueue(key_of(event.obj))
        elif event.obj["kind"] == "Pod" and (job := controller_of(event.obj)):
            if dig(event.obj, "status", "phase") == "Succeeded" and not has_ended(self._store.before(event)):
                self._succeeded[job["uid"]] += 1
            self._enqueue(make_key(event.obj["metadata"]["namespace"], job["name"]))

    def _enqueue(self, key):
        if key not in self._due:
            self._due.add(key)
            self._soon(self._sync, key)

    def _sync(self, key):
        if (job := self._store.objects["Job"].get(key)) and not is_deleting(job) and not is_true(job, "Complete"):
            self._scale(job)
            self._store.patch("Job", key, {"status": self._status(job)}, "status")
        self._due.remove(key)

    def _scale(self, job):
        left = job["spec"]["completions"] - self._succeeded[job["metadata"]["uid"]]
        wanted = 0 if job["spec"]["suspend"] else max(0, min(job["spec"]["parallelism"], left))
        active = [pod for pod in self._unended(job) if not is_deleting(pod)]
        for pod in active[wanted:]:
            self._store.delete("Pod", key_of(pod))
        for _ in range(wanted - len(active)):
            self._store.create(_pod_of(job, f"{job['metadata']['name']}-{self._store.version}"))

    def _status(self, job):
        pods, succeeded = self._unended(job), self._succeeded[job["metadata"]["uid"]]
        terminating = sum(map(is_deleting, pods))
        counts = {"active": len(pods) - terminating, "terminating": terminating, "succeeded": succeeded}
        status = {name: count or None for name, count in counts.items()}
        if counts["active"] and not dig(job, "status", "active"):
            status["startTime"] = format_time(time.time())
        if succeeded >= job["spec"]["completions"]:
            # Before Kubernetes 1.31 this does not wait for the Pods that are still terminating.
            status["conditions"] = [{"type": "Complete", "status": "True"}]
        return status

    def _unended(self, job):
        return [pod for pod in self._dependents(job, "Pod") if not has_ended(pod)]


def _pod_of(job, name):
    template, metadata = job["spec"]["template"], job["metadata"]
    labels = {**labels_of(template), "batch.kubernetes.io/controller-uid": metadata["uid"]}
    marks = {"labels": labels, "annotations": annotations_of(template), "namespace": metadata["namespace"]}
    pod = builders.make(builtin.PODS, name, **marks, spec=template["spec"])
    pod["metadata"]["ownerReferences"] = [owner_reference(job)]
    return pod


class Kubelets(Neighbour):
    """They read the sandbox's annotations. Nothing happens to a Pod for as long as its node is dead."""

    def hear(self, event):
        obj = event.obj
        if obj["kind"] == "Node" and self._is_alive(key_of(obj)):
            for pod in self._store.objects["Pod"].values():
                if is_deleting(pod) and pod["spec"]["nodeName"] == key_of(obj):
                    self._soon(self._stop, key_of(pod))
        elif (obj["kind"], event.change) == ("Pod", "ADDED"):
            self._soon(self._start, key_of(obj))
        elif obj["kind"] == "Pod" and is_deleting(obj) and not is_deleting(self._store.before(event)):
            seconds = min(
                float(annotations_of(obj).get(STOP_SECONDS, 0)), obj["metadata"]["deletionGracePeriodSeconds"]
            )
            self._loop.call_later(seconds + 0.01, self._stop, key_of(obj))

    def _start(self, key):
        if (pod := self._store.objects["Pod"].get(key)) is None:
            return
        alive = [name for name in NODES if self._is_alive(name)]
        self._store.patch("Pod", key, {"spec": {"nodeName": self._chance.choice(alive)}})
        self._store.patch("Pod", key, {"status": {"phase": "Running"}}, "status")
        if seconds := annotations_of(pod).get(RUN_SECONDS):
            # Some end later than others, so that quota is given back in parts.
            self._loop.call_later(float(seconds) * self._chance.choice((1, 1.5)), self._end, key, "Succeeded")

    def _end(self, key, phase):
        if (pod := self._reachable(key)) and not has_ended(pod):
            self._store.patch("Pod", key, {"status": {"phase": phase}}, "status")

    def _stop(self, key):
        self._end(key, "Failed")
        if self._reachable(key):
            self._store.delete("Pod", key, grace_seconds=0)

    def _reachable(self, key):
        pod = self._store.objects["Pod"].get(key)
        return pod if pod and self._is_alive(pod["spec"]["nodeName"]) else None

    def _is_alive(self, name):
        return DEAD_NODE not in annotations_of(self._store.get("Node", name))


class GarbageCollector(Neighbour):
    """It makes one write at a time, in any order, so the manager sees every state between."""

    _is_due = False

    def hear(self, event):
        if event.change != "MODIFIED" or is_deleting(event.obj):
            self._enqueue()

    def _enqueue(self):
        if not self._is_due:
            self._is_due = True
            self._soon(self._collect)

    def _collect(self):
        self._is_due = False
        if writes := list(self._writes()):
            write, *arguments = self._chance.choice(writes)
            write(*arguments)
            self._enqueue()

    def _writes(self):
        store = self._store
        living = {job["metadata"]["uid"] for job in store.objects["Job"].values()}
        for kind in ("Workload", "Pod"):
            for key, obj in store.objects[kind].items():
                if (owner := controller_of(obj)) and owner["uid"] not in living and not is_deleting(obj):
                    yield store.delete, kind, key
        for key, job in store.objects["Job"].items():
            if not is_deleting(job):
                continue
            dependents = self._dependents(job, "Workload", "Pod")
            for obj in dependents:
                if ORPHAN_FINALIZER in finalizers_of(job):
                    yield store.patch, obj["kind"], key_of(obj), {"metadata": {"ownerReferences": None}}
                elif FOREGROUND_FINALIZER in finalizers_of(job) and not is_deleting(obj):
                    yield store.delete, obj["kind"], key_of(obj)
            if not dependents:
                yield store.patch, "Job", key, {"metadata": {"finalizers": None}}

"""Kubernetes' own controllers, as the manager sees them: the Job controller and the garbage collector."""

import asyncio
import time

from kueue.objects import annotations_of, controller_of, key_of
from kueue.objects.conditions import is_true
from kueue.objects.times import format_time
from kueue.sandbox.nodes import RUN_SECONDS


class Neighbours:
    def __init__(self, store, chance):
        self._store = store
        self._chance = chance
        self._loop = asyncio.get_running_loop()
        self._starts = {}  # By UID: how often each Job's Pods were started.
        store.listeners.append(self._hear)

    def _hear(self, event):
        if event.obj["kind"] == "Job" and event.change == "MODIFIED" and _active(event.obj) != _wanted(event.obj):
            self._soon(self._sync, key_of(event.obj))
        elif (event.obj["kind"], event.change) in (("Job", "DELETED"), ("Workload", "ADDED")):
            self._soon(self._collect)

    def _soon(self, action, *arguments):
        self._loop.call_later(self._chance.choice((0.05, 0.2, 1.5)) * self._chance.random(), action, *arguments)

    def _sync(self, key):
        job = self._store.objects["Job"].get(key)
        if job is None or _active(job) == _wanted(job):
            return
        status, uid = {"active": _wanted(job) or None}, job["metadata"]["uid"]
        self._starts[uid] = self._starts.get(uid, 0) + 1
        if _wanted(job):
            status["startTime"] = format_time(time.time())
            if seconds := annotations_of(job["spec"]["template"]).get(RUN_SECONDS):
                self._loop.call_later(float(seconds), self._end_pods, key, uid, self._starts[uid], float(seconds))
        self._store.patch("Job", key, {"status": status}, "status")

    def _end_pods(self, key, uid, start, seconds):
        """Some first and the rest later, so that quota is given back in parts."""
        job = self._store.objects["Job"].get(key)
        if job is None or job["metadata"]["uid"] != uid or self._starts[uid] != start:
            return
        succeeded = job["status"].get("succeeded", 0) + self._chance.choice((1, _active(job)))
        left = job["spec"]["completions"] - succeeded
        status = {"succeeded": succeeded, "active": min(left, _active(job)) or None}
        if left:
            self._loop.call_later(seconds / 2, self._end_pods, key, uid, start, seconds)
        else:
            status["conditions"] = [{"type": "Complete", "status": "True"}]
        self._store.patch("Job", key, {"status": status}, "status")

    def _collect(self):
        living = {job["metadata"]["uid"] for job in self._store.objects["Job"].values()}
        for key, workload in list(self._store.objects["Workload"].items()):
            if controller_of(workload)["uid"] not in living:
                self._store.delete("Workload", key)


def _active(job):
    return job.get("status", {}).get("active", 0)


def _wanted(job):
    if job["spec"]["suspend"] or is_true(job, "Complete"):
        return 0
    return min(job["spec"]["parallelism"], job["spec"]["completions"] - job.get("status", {}).get("succeeded", 0))

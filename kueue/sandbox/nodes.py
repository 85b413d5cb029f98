"""Simulated nodes. The real scheduler binds Pods to them; this plays the kubelet's part, and runs no container."""

import asyncio
import contextlib
import math
import time
from collections.abc import Mapping, Sequence

from kueue.kube.cache import Cache
from kueue.kube.client import Client
from kueue.kube.errors import NotFound
from kueue.kube.workqueue import WorkQueue
from kueue.objects import Json, annotations_of, dig
from kueue.objects.builtin import NODES, PODS
from kueue.objects.conditions import is_true, set_condition
from kueue.objects.meta import is_deleting
from kueue.objects.patches import clone, fenced_diff
from kueue.objects.times import format_time

RUN_SECONDS = "sandbox.kueue-py.io/run-seconds"
OUTCOME = "sandbox.kueue-py.io/outcome"
OUTCOMES = ("Succeeded", "Failed", "NeverReady")
ROOMY = {"cpu": "1000", "memory": "4Ti", "ephemeral-storage": "100Ti", "pods": "5000", "nvidia.com/gpu": "100"}


def node(
    name: str, labels: Mapping[str, str] = {}, taints: Sequence[Json] = (), capacity: Mapping[str, str] = ROOMY
) -> Json:
    well_known = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
    obj: Json = {
        "apiVersion": NODES.api_version,
        "kind": NODES.kind,
        "metadata": {"name": name, "labels": {**well_known, **labels}},
        "spec": {"taints": list(taints)},
        "status": {"capacity": dict(capacity), "allocatable": dict(capacity)},
    }
    set_condition(obj, "Ready", True, "Simulated", "This node runs no containers.", time.time())
    return obj


class Kubelet:
    """One for all nodes. `run_seconds` is for the Pods that could finish and do not say when."""

    def __init__(self, client: Client, run_seconds: float = math.inf) -> None:
        self._client = client
        self._run_seconds = run_seconds
        self._pods = Cache(client, PODS, field_selector="spec.nodeName!=")
        self._queue = WorkQueue("kubelet", self._reconcile, workers=8)
        self._started: dict[str, float] = {}  # Finer than the whole seconds in a status.
        self._pods.subscribe(self._pod_changed)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._pods.run())
            tasks.create_task(self._queue.run())

    def _pod_changed(self, key: str, _: Json | None, pod: Json | None) -> None:
        if pod is None:
            self._started.pop(key, None)
        else:
            self._queue.add(key)

    async def _reconcile(self, key: str) -> float | None:
        if (pod := self._pods.get(key)) is None:
            return None
        with contextlib.suppress(NotFound):
            if pod["status"]["phase"] not in ("Succeeded", "Failed"):
                return await self._advance(key, pod)
            if is_deleting(pod) and dig(pod, "metadata", "deletionGracePeriodSeconds"):
                await self._client.delete(PODS, key, uid=pod["metadata"]["uid"], grace_seconds=0)
        return None

    async def _advance(self, key: str, pod: Json) -> float | None:
        now = time.time()
        advanced = clone(pod)
        seconds_left = self._step(advanced, self._started.setdefault(key, now), now)
        if advanced != pod:
            await self._client.merge_patch(PODS, key, fenced_diff(pod, advanced), "status")
        return seconds_left

    def _step(self, pod: Json, started: float, now: float) -> float | None:
        """Move the Pod's status on, in place, and return the seconds until it is due to move again."""
        try:
            outcome, seconds = self._script(pod)
        except ValueError as error:
            _finish(pod, "Failed", now, str(error))
            return None
        ready = outcome != "NeverReady"
        if is_deleting(pod):
            _finish(pod, "Failed", now, "The Pod was deleted.")
        elif pod["status"]["phase"] != "Running" or is_true(pod, "Ready") != ready:
            pod["status"].setdefault("startTime", format_time(now))
            _set_phase(pod, "Running", ready, {"running": {"startedAt": pod["status"]["startTime"]}}, now)
        elif ready and now < started + seconds:
            return started + seconds - now
        elif ready:
            _finish(pod, outcome, now, "")
        return None

    def _script(self, pod: Json) -> tuple[str, float]:
        annotations = annotations_of(pod)
        outcome = annotations.get(OUTCOME, "Succeeded")
        if outcome not in OUTCOMES:
            raise ValueError(f"{OUTCOME} is {outcome!r}; use one of {', '.join(OUTCOMES)}")
        if (text := annotations.get(RUN_SECONDS)) is None:
            return outcome, math.inf if pod["spec"]["restartPolicy"] == "Always" else self._run_seconds
        with contextlib.suppress(ValueError):
            if (seconds := float(text)) >= 0:
                return outcome, seconds
        raise ValueError(f"{RUN_SECONDS} is {text!r}; use a number of seconds, such as '2.5'")


def _finish(pod: Json, phase: str, now: float, message: str) -> None:
    failed = phase == "Failed"
    ended = {"exitCode": int(failed), "reason": "Error" if failed else "Completed", "finishedAt": format_time(now)}
    _set_phase(pod, phase, False, {"terminated": ended}, now)
    if message:
        pod["status"]["message"] = message


def _set_phase(pod: Json, phase: str, ready: bool, container_state: Json, now: float) -> None:
    for kind, holds in (("Initialized", True), ("ContainersReady", ready), ("Ready", ready)):
        set_condition(pod, kind, holds, "Simulated", "", now)
    pod["status"]["phase"] = phase
    pod["status"]["containerStatuses"] = [
        {"name": container["name"], "image": container["image"], "ready": ready, "state": container_state}
        for container in pod["spec"]["containers"]
    ]

"""This module submits the example Jobs of `kueue sandbox`, more than fit in the queues, and follows their progress."""

import asyncio
from pathlib import Path
from typing import NamedTuple

import yaml

from kueue.api.names import JOB_UID, QUEUE_NAME
from kueue.api.resources import WORKLOADS
from kueue.kube.client.rest import Client
from kueue.kube.informer.informer import Informer
from kueue.kube.runtime.tasks import first_of
from kueue.objects import Json, dig, labels_of
from kueue.objects.builtin import JOBS
from kueue.objects.conditions import find_condition, is_true
from kueue.sandbox.installation import Installation

EXAMPLE_JOBS = 8
_IN_WHEEL = Path(__file__).parent / "examples"
EXAMPLES = _IN_WHEEL if _IN_WHEEL.exists() else Path(__file__).parents[2] / "examples"


async def submit_examples(installation: Installation) -> None:
    job = yaml.safe_load((EXAMPLES / "job.yaml").read_bytes())
    for number in range(1, EXAMPLE_JOBS + 1):
        job["metadata"]["name"] = f"{job['metadata']['generateName']}{number}"
        await installation.client.create(JOBS, job)


class JobProgress(NamedTuple):
    job: str
    queue: str
    state: str
    detail: str

    @property
    def ended(self) -> bool:
        return self.state in ("Succeeded", "Failed")


class JobProgressWatcher:
    """This watches every Job that names a queue, including those that the user submits."""

    def __init__(self, client: Client) -> None:
        self._jobs = Informer(client, JOBS, label_selector=QUEUE_NAME)
        self._workloads = Informer(client, WORKLOADS, label_selector=JOB_UID)
        self._workloads.add_index(JOB_UID, lambda workload: [labels_of(workload)[JOB_UID]])
        self._changed = asyncio.Event()
        self._changed.set()
        for informer in (self._jobs, self._workloads):
            informer.subscribe(lambda *_: self._changed.set())

    async def run(self) -> None:
        await first_of(self._jobs.run(), self._workloads.run())

    async def next_rows(self) -> list[JobProgress]:
        """Wait until a Job or a Workload changes, and return the progress of every Job."""
        await self._jobs.synced.wait()
        await self._changed.wait()
        self._changed.clear()
        keys = self._jobs.keys()
        return [self._row(key, job) for key in keys if (job := self._jobs.get(key))]

    def _row(self, key: str, job: Json) -> JobProgress:
        keys = self._workloads.by_index(JOB_UID, job["metadata"]["uid"])
        workload = next(filter(None, map(self._workloads.get, keys)), {})
        return JobProgress(key, labels_of(job)[QUEUE_NAME], *_state(job, workload))


def _state(job: Json, workload: Json) -> tuple[str, str]:
    if is_true(job, "Complete"):
        return "Succeeded", f"on {worker}" if (worker := dig(workload, "status", "clusterName")) else ""
    if is_true(job, "Failed"):
        return "Failed", _message(job, "Failed")
    if job["spec"].get("suspend"):
        return "Waiting", "" if is_true(workload, "QuotaReserved") else _message(workload, "QuotaReserved")
    assignments = dig(workload, "status", "admission", "podSetAssignments") or ()
    flavors = sorted({flavor for each in assignments for flavor in each.get("flavors", {}).values()})
    has_run = any(dig(job, "status", count) for count in ("ready", "succeeded", "uncountedTerminatedPods"))
    where = dig(workload, "status", "clusterName") or ", ".join(flavors)
    return "Running" if has_run else "Starting", where and f"on {where}"


def _message(obj: Json, condition: str) -> str:
    return str((find_condition(obj, condition) or {}).get("message", ""))

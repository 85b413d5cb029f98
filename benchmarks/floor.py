"""This module makes the writes that no manager can do without."""

import time

from benchmarks.rig import FLAVOR, NAMESPACE, Rig
from kueue.api.names import QUEUE_NAME
from kueue.api.resources import WORKLOADS
from kueue.objects import Json, key_of
from kueue.objects.builtin import JOBS
from kueue.objects.conditions import set_condition
from kueue.objects.meta import owner_reference
from tests.support import builders


async def start_job(rig: Rig, job: Json) -> None:
    name, queue = job["metadata"]["name"], job["metadata"]["labels"][QUEUE_NAME]
    workload = builders.workload(name, queue)
    workload["metadata"]["ownerReferences"] = [owner_reference(job)]
    await rig.client.create(WORKLOADS, workload)
    await admit(rig, name, queue)
    await rig.client.merge_patch(JOBS, key_of(job), {"spec": {"suspend": False}})


async def admit(rig: Rig, name: str, queue: str) -> None:
    assignment = {"name": "main", "count": 1, "flavors": {"cpu": FLAVOR}, "resourceUsage": {"cpu": "1"}}
    admission = {"clusterQueue": queue, "podSetAssignments": [assignment]}
    workload = builders.make(WORKLOADS, name, namespace=NAMESPACE, status={"admission": admission})
    for kind in ("QuotaReserved", "Admitted"):
        set_condition(workload, kind, True, kind, "Written by the benchmark", time.time())
    await rig.client.apply(WORKLOADS, workload, "floor", "status")

"""Workloads that Kueue made. It counts some kinds' Pods differently, and that must not stop a job that runs.

Such a Workload records how its job looked to us at the takeover, and stands for the job until that changes.
"""

import hashlib

import orjson

from kueue.jobs import wanted
from kueue.lifecycle.actions import Edit
from kueue.lifecycle.slices import is_elastic
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, annotations_of, controller_of

# A digest of the job's pod sets, or empty if no allowance is made.
TAKEN_OVER_AS = "kueue-py.io/taken-over-as"


def take_over(job: Json, workload: Workload, pod_sets: list[Json], *, suspended: bool) -> Edit | None:
    """One that matches is marked too, or a later `kubectl scale`, which passes no webhook, would be allowed for."""
    # The mark of Kueue's: our own reference to such a job does not block its deletion.
    blocks = (controller_of(workload.obj) or {}).get("blockOwnerDeletion")
    if not blocks or TAKEN_OVER_AS in annotations_of(workload.obj) or wanted.job_reference(job)["blockOwnerDeletion"]:
        return None
    differs = _has_run(workload, suspended) and not wanted.same_size(workload, pod_sets)
    draft = workload.draft()
    draft.metadata["annotations"] = {
        **annotations_of(draft.obj),
        TAKEN_OVER_AS: _digest(job, pod_sets) if differs else "",
    }
    return Edit(workload.obj, draft.obj)


def stands_for(job: Json, workload: Workload, pod_sets: list[Json], *, suspended: bool) -> bool:
    recorded = annotations_of(workload.obj).get(TAKEN_OVER_AS)
    return bool(recorded) and _has_run(workload, suspended) and recorded == _digest(job, pod_sets)


def end_allowance(draft: Workload) -> None:
    if TAKEN_OVER_AS in annotations_of(draft.obj):
        draft.metadata["annotations"][TAKEN_OVER_AS] = ""


def allowance(workload: Workload) -> dict[str, str]:
    """The annotation, for a slice that copies this one's templates."""
    return {key: value for key, value in annotations_of(workload.obj).items() if key == TAKEN_OVER_AS and value}


def _has_run(workload: Workload, suspended: bool) -> bool:
    """On this reservation. An evicted one lasts until the Pods are gone."""
    return workload.reserved and (not suspended or workload.evicted)


def _digest(job: Json, pod_sets: list[Json]) -> str:
    """An elastic job's counts are followed by its slices."""
    sizes = [(each["name"], is_elastic(job) or each["count"], wanted.footprint(each["template"])) for each in pod_sets]
    return hashlib.sha256(orjson.dumps(sizes, default=str, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]

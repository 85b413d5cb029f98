"""AppWrapper: any objects, wrapped whole. Its controller puts the placement into the Pods that they make."""

import re
from collections.abc import Iterator
from typing import Any

from kueue.api.frameworks import FRAMEWORKS
from kueue.jobs.adapter import Outcome, PodSet, Unreadable
from kueue.jobs.batch import pod_count
from kueue.jobs.common import PLACED_LISTS, PLACED_MAPS, Flagged, is_placed, new_entries, number, put_or_drop
from kueue.jobs.jobset import replicated_pod_set
from kueue.objects import Json, dig
from kueue.objects.conditions import is_true
from kueue.objects.patches import clone

_LONGEST_PREFIX = 60  # With an index, a pod set's name must be a DNS label.


class AppWrapper(Flagged):
    resource = FRAMEWORKS["workload.codeflare.dev/appwrapper"]

    def pod_sets(self, job: Json) -> list[PodSet]:
        return [
            PodSet(name, _with_info(template, _infos(component)[position]), count)
            for name, component, position, template, count in _wrapped(job)
        ]

    def set_template(self, job: Json, pod_set: str, template: Json) -> None:
        _, component, position, base, _ = next(each for each in _wrapped(job) if each[0] == pod_set)
        infos = _infos(component)
        infos[position] = _info(base, template) if is_placed(template) else {}
        put_or_drop(component, ("podSetInfos",), infos if any(infos) else None)

    def outcome(self, job: Json) -> Outcome | None:
        phase = dig(job, "status", "phase")
        if phase == "Succeeded" or (phase == "Failed" and not is_true(job, "ResourcesDeployed")):
            return Outcome(phase == "Succeeded")
        return None

    def is_active(self, job: Json) -> bool:
        return is_true(job, "QuotaReserved")

    def pods_ready(self, job: Json) -> bool:
        return is_true(job, "PodsReady")


def _wrapped(job: Json) -> Iterator[tuple[str, Json, int, Json, int]]:
    """Each pod set's name, its component and its place there, its template and its count."""
    prefix, index = job["metadata"].get("name", "").replace(".", "-")[:_LONGEST_PREFIX], 0
    for component in job["spec"]["components"]:
        for position, (template, count) in enumerate(_templates(component)):
            yield f"{prefix}-{index}", component, position, template, count
            index += 1


def _templates(component: Json) -> list[tuple[Json, int]]:
    if declared := component.get("podSets"):
        return [(_at(component, each["path"]), number(each.get("replicas"), 1)) for each in declared]
    return list(_inferred(component["template"]))


def _inferred(obj: Json) -> Iterator[tuple[Json, int]]:
    """For the kinds that AppWrapper's controller knows, counted and ordered as it does."""
    spec = obj.get("spec") or {}
    match obj.get("apiVersion"), obj.get("kind"):
        case "v1", "Pod":
            yield obj, 1
        case "apps/v1", "Deployment" | "StatefulSet":
            yield _replicas(spec)
        case "batch/v1", "Job":
            yield spec["template"], pod_count(spec)
        case "jobset.x-k8s.io/v1alpha2", "JobSet":
            yield from ((each.template, each.count) for each in map(replicated_pod_set, spec["replicatedJobs"]))
        case "kubeflow.org/v1", "PyTorchJob":
            roles = spec["pytorchReplicaSpecs"]
            yield from (_replicas(roles[role]) for role in ("Master", "Worker") if role in roles)
        case "ray.io/v1", "RayCluster" | "RayJob":
            cluster = spec.get("rayClusterSpec", spec)
            yield cluster["headGroupSpec"]["template"], 1
            yield from map(_replicas, cluster.get("workerGroupSpecs") or ())


def _replicas(holder: Json) -> tuple[Json, int]:
    return holder["template"], number(holder.get("replicas"), 1)


def _at(component: Json, path: str) -> Json:
    """`path` is like `template.spec.groups[0].template`."""
    value: Any = component
    for index, name in re.findall(r"\[(\d{1,9})\]|([^.\[]+)", path):
        if name:
            value = dig(value, name)
        else:
            value = value[int(index)] if isinstance(value, list) and int(index) < len(value) else None
    if not isinstance(value, dict) or "spec" not in value:
        raise Unreadable("spec.components[].podSets[].path", f"{path!r} leads to no pod template")
    return value


def _infos(component: Json) -> list[Json]:
    count, infos = len(_templates(component)), component.get("podSetInfos") or []
    return infos if len(infos) == count else [{} for _ in range(count)]


def _with_info(template: Json, info: Json) -> Json:
    merged = {"spec": clone(template["spec"])}
    for path in PLACED_MAPS:
        put_or_drop(merged, path, {**(dig(template, *path) or {}), **(info.get(path[-1]) or {})})
    for path in PLACED_LISTS:
        put_or_drop(merged, path, clone([*(dig(template, *path) or ()), *(info.get(path[-1]) or ())]))
    return merged


def _info(base: Json, placed: Json) -> Json:
    maps = {path[-1]: new_entries(dig(placed, *path), dig(base, *path)) for path in PLACED_MAPS}
    lists = {
        path[-1]: [item for item in dig(placed, *path) or () if item not in (dig(base, *path) or ())]
        for path in PLACED_LISTS
    }
    return {name: value for name, value in (maps | lists).items() if value}

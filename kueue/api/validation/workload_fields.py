"""This module extracts, once for each request, the fields of a Workload that its validation reads."""

from kueue.api import names
from kueue.api.validation.field_errors import Options
from kueue.objects import Json, annotations_of, dig
from kueue.objects.conditions import is_true


class WorkloadFields:
    def __init__(self, workload: Json, options: Options) -> None:
        self.annotations = annotations_of(workload)
        self.is_elastic = options.elastic_jobs and self.annotations.get(names.ELASTIC_JOB) == "true"
        self.spec: Json = workload.get("spec") or {}
        self.pod_sets: list[Json] = self.spec.get("podSets", [])
        self.counts: dict[str, int] = {
            pod_set.get("name", names.DEFAULT_POD_SET): pod_set.get("count", 1) for pod_set in self.pod_sets
        }
        self.status: Json = workload.get("status") or {}
        self.is_reserved = is_true(workload, "QuotaReserved")
        self.admission: Json | None = self.status.get("admission")
        self.assignments: list[Json] = dig(self.admission, "podSetAssignments") or []
        self.reclaimable: dict[str, int] = {
            pods["name"]: pods["count"] for pods in self.status.get("reclaimablePods", ())
        }

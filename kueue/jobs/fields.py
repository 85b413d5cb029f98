"""This module reads the labels and annotations by which a job of any kind says how it is queued."""

from kueue.api import names
from kueue.api.syntax import parse_int
from kueue.objects import Json, annotations_of, labels_of


def queue_name(job: Json) -> str:
    return labels_of(job).get(names.QUEUE_NAME, "")


def priority_class(job: Json) -> str | None:
    return labels_of(job).get(names.PRIORITY_CLASS) or None


def max_exec_seconds(job: Json) -> int | None:
    return parse_int(labels_of(job).get(names.MAX_EXEC_TIME))


def prebuilt_workload(job: Json) -> str | None:
    return annotations_of(job).get(names.PREBUILT_WORKLOAD) or labels_of(job).get(names.PREBUILT_WORKLOAD) or None


def label_path(name: str) -> str:
    return f"metadata.labels[{name}]"


def annotation_path(name: str) -> str:
    return f"metadata.annotations[{name}]"

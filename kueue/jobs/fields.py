"""The labels and annotations by which a job of any kind says how it is queued."""

import re

from kueue.api import names
from kueue.objects import Json, annotations_of, labels_of

MAX_INT32 = 2**31 - 1

_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "False", "FALSE"), False
)


def queue_name(job: Json) -> str:
    return labels_of(job).get(names.QUEUE_NAME, "")


def priority_class(job: Json) -> str | None:
    return labels_of(job).get(names.PRIORITY_CLASS) or None


def max_exec_seconds(job: Json) -> int | None:
    return parse_int(labels_of(job).get(names.MAX_EXEC_TIME))


def prebuilt_workload(job: Json) -> str | None:
    return annotations_of(job).get(names.PREBUILT_WORKLOAD) or labels_of(job).get(names.PREBUILT_WORKLOAD) or None


def parse_int(text: str | None) -> int | None:
    """A whole number that fits the API's 32 bits, or None."""
    if text is None or not re.fullmatch(r"[+-]?[0-9]{1,18}", text) or abs(int(text)) > MAX_INT32:
        return None
    return int(text)


def parse_bool(text: str | None) -> bool | None:
    """In the spellings that Go takes, or None."""
    return _BOOLEANS.get(text or "")


def label_path(name: str) -> str:
    return f"metadata.labels[{name}]"


def annotation_path(name: str) -> str:
    return f"metadata.annotations[{name}]"

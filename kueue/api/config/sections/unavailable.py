"""Blocks for features that the manager lacks. Only their shape is checked, so that a file with them can be read."""

from typing import Literal

from kueue.api.config.section import Section
from kueue.api.config.values import Items, Text


class CustomLabel(Section):
    name: Text
    source_label_key: str = ""
    source_annotation_key: str = ""
    source_kind: Literal["ClusterQueue", "LocalQueue", "Cohort", "Workload"] = "ClusterQueue"
    tracked_values: Items[str] = ()

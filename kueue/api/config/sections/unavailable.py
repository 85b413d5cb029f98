"""This module defines the blocks of features that this manager lacks.

Only their types are checked, so that a file which has them can be loaded and then refused with a clear message.
"""

from typing import Literal

from kueue.api.config.section import Section
from kueue.api.config.values import Items, Text


class CustomLabel(Section):
    name: Text
    source_label_key: str = ""
    source_annotation_key: str = ""
    source_kind: Literal["ClusterQueue", "LocalQueue", "Cohort", "Workload"] = "ClusterQueue"
    tracked_values: Items[str] = ()

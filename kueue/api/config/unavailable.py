"""Blocks for features that the manager lacks. Only their shape is checked, so that a file with them can be read."""

from typing import Any, Literal

from kueue.api.config.section import Section, key
from kueue.api.config.values import Duration, Items, LabelValue, PositiveCount, Text, VersionedKind


class CustomLabel(Section):
    name: Text
    source_label_key: str = ""
    source_annotation_key: str = ""
    source_kind: Literal["ClusterQueue", "LocalQueue", "Cohort", "Workload"] = "ClusterQueue"
    tracked_values: Items[str] = ()


class IncrementalDispatcher(Section):
    step_size: PositiveCount = 3


class ExternalFramework(Section):
    name: VersionedKind


class AccessProvider(Section):
    name: Text
    exec_config: dict[str, Any]


class ClusterProfile(Section):
    access_providers: Items[AccessProvider] = ()
    credentials_providers: Items[AccessProvider] = ()


class MultiKueue(Section):
    gc_interval: Duration = key("How often leftovers on workers are removed.", "1m")
    origin: LabelValue = "multikueue"
    worker_lost_timeout: Duration = key("How long a silent worker keeps its Workloads.", "15m")
    dispatcher_name: str = "kueue.x-k8s.io/multikueue-dispatcher-all-at-once"
    incremental_dispatcher_config: IncrementalDispatcher | None = None
    external_frameworks: Items[ExternalFramework] = ()
    cluster_profile: ClusterProfile | None = None

"""This module defines the `multiKueue` block, which configures the dispatch of jobs to other clusters."""

from typing import Any, Literal

from kueue.api.config.section import Section, key
from kueue.api.config.values import Duration, Items, LabelValue, PositiveCount, Text, VersionedKind


class IncrementalDispatcher(Section):
    step_size: PositiveCount = key("How many more workers are asked in each round of five minutes.", 3)


class ExternalFramework(Section):
    name: VersionedKind = key("A kind with `spec.managedBy`, as `Kind.version.group`.")


class AccessProvider(Section):
    name: Text
    exec_config: dict[str, Any]


class ClusterProfile(Section):
    access_providers: Items[AccessProvider] = ()
    credentials_providers: Items[AccessProvider] = ()


class MultiKueue(Section):
    gc_interval: Duration = key("How often workers are cleared of what has no Workload here. 0 means never.", "1m")
    origin: LabelValue = key("Marks this manager's objects on workers. Each manager needs its own.", "multikueue")
    worker_lost_timeout: Duration = key("How long a worker that is out of reach keeps its jobs.", "15m")
    dispatcher_name: str = key(
        "The default, or `kueue.x-k8s.io/multikueue-dispatcher-incremental`. Any other name means an external one.",
        "kueue.x-k8s.io/multikueue-dispatcher-all-at-once",
    )
    incremental_dispatcher_config: IncrementalDispatcher | None = key("For the incremental dispatcher.", None)
    external_frameworks: Items[ExternalFramework] = key("Further kinds to dispatch.", [])
    allow_in_kubeconfigs: Items[Literal["ExecPlugins", "FileReferences", "UnverifiedTLS"]] = key(
        "What a worker's kubeconfig may have, which is otherwise refused. Kueue has no such key.", []
    )
    cluster_profile: ClusterProfile | None = key("Credentials for ClusterProfiles.", None)

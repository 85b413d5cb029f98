"""This module builds objects for tests. Extra keyword arguments become fields of `spec`, in the API's own spelling.

Namespaced objects name no namespace: `cluster.create` puts them in the test's own.
"""

from kueue.api.names import QUEUE_NAME
from kueue.api.resources import (
    CLUSTER_QUEUES,
    COHORTS,
    LOCAL_QUEUES,
    RESOURCE_FLAVORS,
    WORKLOAD_PRIORITY_CLASSES,
    WORKLOADS,
)
from kueue.objects.builtin import JOBS
from kueue.sandbox.nodes import OUTCOME, RUN_SECONDS


def make(resource, name, *, labels=None, annotations=None, namespace=None, **body):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": _given(metadata), **body}


def annotated(obj, annotations):
    return obj | {"metadata": obj["metadata"] | {"annotations": annotations}}


def flavor(name, **spec):
    return make(RESOURCE_FLAVORS, name, spec=spec)


def resource_group(quotas):
    """Build resource groups from `{flavor: {resource: quota}}`.

    A quota is the nominal amount, or a dict of a resource's fields.
    """
    flavors = [
        {"name": name, "resources": [{"name": resource, **_quota(quota)} for resource, quota in resources.items()]}
        for name, resources in quotas.items()
    ]
    return {"coveredResources": list(next(iter(quotas.values()))), "flavors": flavors}


def cluster_queue(name, *groups, **spec):
    """`cluster_queue("team", {"spot": {"cpu": 4}}, cohortName="all")`, open to every namespace."""
    spec = {"namespaceSelector": {}, "resourceGroups": [resource_group(group) for group in groups], **spec}
    return make(CLUSTER_QUEUES, name, spec=_given(spec))


def cohort(name, *groups, **spec):
    return make(COHORTS, name, spec={"resourceGroups": [resource_group(group) for group in groups], **spec})


def local_queue(name, cluster_queue, *, namespace=None, **spec):
    return make(LOCAL_QUEUES, name, namespace=namespace, spec={"clusterQueue": cluster_queue, **spec})


def priority_class(name, value):
    return make(WORKLOAD_PRIORITY_CLASSES, name, value=value)


def pod_template(requests, *, annotations=None, **spec):
    amounts = {resource: str(amount) for resource, amount in requests.items()}
    limits = {resource: amount for resource, amount in amounts.items() if "/" in resource}
    container = {
        "name": "main",
        "image": "busybox",
        "resources": _given({"requests": amounts, "limits": limits or None}),
    }
    metadata = {"metadata": {"annotations": annotations}} if annotations else {}
    return {**metadata, "spec": {"restartPolicy": "Never", "containers": [container], **spec}}


def workload(name, queue="main", *, cpu=1, count=1, requests=None, pod=None, labels=None, namespace=None, **spec):
    """Build a Workload with one pod set of `count` Pods. `requests` replaces `cpu`, and `pod` adds to their spec."""
    template = pod_template({"cpu": cpu} if requests is None else requests, **(pod or {}))
    spec = {"queueName": queue, "podSets": [{"name": "main", "count": count, "template": template}], **spec}
    return make(WORKLOADS, name, labels=labels, namespace=namespace, spec=_given(spec))


def job(
    name,
    queue="main",
    *,
    cpu=1,
    count=1,
    requests=None,
    pod=None,
    seconds=None,
    outcome=None,
    labels=None,
    annotations=None,
    namespace=None,
    **spec,
):
    """`count` Pods side by side, that run for `seconds` or else until `cluster.finish`. `queue=None` sets no label."""
    script = _given({RUN_SECONDS: None if seconds is None else str(seconds), OUTCOME: outcome})
    template = pod_template({"cpu": cpu} if requests is None else requests, annotations=script, **(pod or {}))
    spec = {"parallelism": count, "completions": count, "backoffLimit": 0 if outcome else None, **spec}
    labels = _given({QUEUE_NAME: queue, **(labels or {})}) or None
    spec = _given({"template": template, **spec})
    return make(JOBS, name, labels=labels, annotations=annotations, namespace=namespace, spec=spec)


def _quota(quota):
    return quota if isinstance(quota, dict) else {"nominalQuota": str(quota)}


def _given(fields):
    return {name: value for name, value in fields.items() if value is not None}

"""Stored objects as the auditor reads them, all on the flavor `f` and in the namespace `ns`."""

from kueue.api import names
from kueue.audit import KINDS, Auditor
from kueue.objects import builtin
from kueue.objects.conditions import set_condition
from kueue.objects.meta import owner_reference
from kueue.objects.patches import merged
from kueue.objects.times import format_time
from tests.support import builders

DELETING = {"metadata": {"deletionTimestamp": "1970-01-01T00:00:09Z", "finalizers": [names.RESOURCE_IN_USE]}}


def stored(obj, *patches):
    metadata = {"uid": f"{obj['kind']}-{obj['metadata']['name']}", "generation": 1}
    obj = merged(obj, {"metadata": {**metadata, "creationTimestamp": "1970-01-01T00:00:00Z"}})
    for patch in patches:
        obj = merged(obj, patch)
    return obj


def _quota(cpu, borrow, lend):
    limits = {"nominalQuota": cpu, "borrowingLimit": borrow, "lendingLimit": lend}
    return {"f": {"cpu": {name: str(value) for name, value in limits.items() if value is not None}}}


def queue(name, cpu, cohort=None, *, borrow=None, lend=None):
    return stored(builders.cluster_queue(name, _quota(cpu, borrow, lend), cohortName=cohort))


def cohort(name, cpu=0, parent=None, *, borrow=None, lend=None):
    return stored(builders.cohort(name, _quota(cpu, borrow, lend), parentName=parent))


def local(name, **spec):
    return stored(builders.local_queue(name, name, namespace="ns", **spec))


def waiting(name, queue="a", pods=1, owner=None):
    """Each Pod asks for one CPU."""
    owners = {"metadata": {"ownerReferences": [owner_reference(owner)]}} if owner else {}
    return stored(builders.workload(name, queue, count=pods, namespace="ns"), owners)


def holding(name, queue="a", pods=1, *also, owner=None, admitted=True, at=0):
    assignment = {"name": "main", "count": pods, "flavors": {"cpu": "f"}, "resourceUsage": {"cpu": str(pods)}}
    admission = {"clusterQueue": queue, "podSetAssignments": [assignment]}
    workload = merged(waiting(name, queue, pods, owner), {"status": {"admission": admission}})
    for condition in ("QuotaReserved", *["Admitted"] * admitted, *also):
        set_condition(workload, condition, True, condition, "", at)
    return workload


def slice_of(workload, earlier, job="j"):
    notes = {names.SLICE_NAME: "old", names.SLICE_REPLACEMENT_FOR: earlier and f"ns/{earlier}"}
    return merged(workload, {"metadata": {"annotations": notes, "labels": {names.JOB_UID: job}}})


def job(*, suspend=False, **status):
    return stored(builders.job("j", "a", namespace="ns", suspend=suspend), {"status": status})


def pod(name, workload="w", *, gate=None, phase="Running", owner=None, **spec):
    """It asks for one CPU, and has a node unless it is gated."""
    marks = {"labels": {names.POD_SET: "main"}, "annotations": {names.WORKLOAD: workload}}
    placement = {"schedulingGates": [{"name": gate}]} if gate else {"nodeName": "node"}
    spec = builders.pod_template({"cpu": 1}, **placement | spec)["spec"]
    owners = {"metadata": {"ownerReferences": [owner_reference(owner)]}} if owner else {}
    made = builders.make(builtin.PODS, name, namespace="ns", **marks, spec=spec, status={"phase": phase})
    return stored(made, owners)


def terminating(pod, grace_period=30):
    """The Pod was deleted at time 0."""
    marks = {"deletionTimestamp": format_time(grace_period), "deletionGracePeriodSeconds": grace_period}
    return merged(pod, {"metadata": marks})


def auditor_of(*objects, kinds=KINDS, **options):
    auditor = Auditor(**options)
    for resource in kinds:
        auditor.relist(resource, [obj for obj in objects if obj["kind"] == resource.kind], 0)
    return auditor

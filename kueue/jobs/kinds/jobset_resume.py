"""This module takes an earlier admission out of a Job that its JobSet resumes.

JobSet keeps its Jobs while it is suspended, and merges its templates into them when it resumes. A Job would therefore
collect the node labels, tolerations and scheduling gates of every flavor that it has run on.
"""

from kueue.jobs.templates import put_or_drop
from kueue.objects import Json, dig, labels_of

REPLICATED_JOB = "jobset.sigs.k8s.io/replicatedjob-name"

# JobSet adds a node selector and a toleration of its own, for exclusive placement.
_JOBSET_PREFIX = "alpha.jobset.sigs.k8s.io/"
# An admission writes labels and annotations with these prefixes. The second is a ProvisioningRequest's.
_ADMISSION_PREFIXES = ("kueue.x-k8s.io/", "autoscaling.x-k8s.io/")


def drop_earlier_placement(job: Json, jobset: Json) -> None:
    """Edit the Job so that it keeps only the placement that its JobSet's template has now."""
    name = labels_of(job).get(REPLICATED_JOB)
    replicated = next((each for each in jobset["spec"]["replicatedJobs"] if each["name"] == name), None)
    if replicated is None:
        return
    template, current = job["spec"]["template"], replicated["template"]["spec"]["template"]

    for path in (("metadata", "labels"), ("metadata", "annotations")):
        wanted = dig(current, *path) or {}
        entries = (dig(template, *path) or {}).items()
        kept = {key: value for key, value in entries if key in wanted or not key.startswith(_ADMISSION_PREFIXES)}
        put_or_drop(template, path, kept)

    spec, current_spec = template["spec"], current["spec"]
    selector = {key: value for key, value in spec.get("nodeSelector", {}).items() if key.startswith(_JOBSET_PREFIX)}
    put_or_drop(spec, ("nodeSelector",), current_spec.get("nodeSelector", {}) | selector)
    tolerations = [each for each in spec.get("tolerations", []) if each.get("key", "").startswith(_JOBSET_PREFIX)]
    put_or_drop(spec, ("tolerations",), current_spec.get("tolerations", []) + tolerations)
    put_or_drop(spec, ("schedulingGates",), current_spec.get("schedulingGates"))

"""This module abridges batch Jobs and their Workloads, so that a backlog of them takes little memory.

Most of a real pod template is its commands, variables, mounts, volumes and long annotations, and no decision reads
those. Each place from which something was left out gets the marker `OMITTED`. A write that copies such a place thus
carries the marker too, and `kueue.controllers.runtime.whole_objects` sees to it that it is made from the whole object.

Nothing of the template is kept once a Job or Workload has finished, since it starts no more Pods.

Jobs of other kinds and their Workloads stay whole, because their adapters may read any field. No adapter sees a
Workload's copy on a MultiKueue worker, so that is abridged whatever the kind. A copy is still compared with its
Workload after it has finished, and so keeps what an unfinished one does.
"""

import hashlib
import secrets

from kueue.api import names
from kueue.jobs.kinds.common import outcome_by_conditions
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, annotations_of, controller_of, dig
from kueue.objects.builtin import JOBS

# The marker differs in each process, so that no user's text can be mistaken for it.
OMITTED = f"omitted-{secrets.token_hex(6)}"
LONGEST_ANNOTATION = 128

_KEPT_OF_CONTAINER = ("name", "image", "resources", "restartPolicy", "ports")


def abridge_job(job: Json) -> None:
    _abridge_annotations(job)
    _abridge_template(job["spec"]["template"], finished=outcome_by_conditions(job, "Complete") is not None)


def abridge_workload(obj: Json) -> Json:
    """Abridge a Job's Workload in place, unless it holds quota.

    Admission checks copy the templates of one that holds quota. The reply to its admission brings them back for free.
    """
    owner, workload = controller_of(obj) or {}, Workload(obj)
    is_of_job = (owner.get("apiVersion"), owner.get("kind")) == (JOBS.api_version, JOBS.kind)
    if is_of_job and (workload.finished or not workload.reserved):
        for pod_set in workload.pod_sets:
            _abridge_template(pod_set["template"], finished=workload.finished)
    return obj


def abridge_copy(obj: Json) -> Json:
    """Abridge a Workload's copy on a MultiKueue worker in place. Its templates are only compared, never copied."""
    for pod_set in Workload(obj).pod_sets:
        _abridge_template(pod_set["template"], finished=False)
    return obj


def comparable(text: str) -> str:
    """Return a long annotation's digest, and any other text as it is. A whole value then equals its abridged one."""
    if len(text) <= LONGEST_ANNOTATION:
        return text
    return f"{OMITTED} {hashlib.blake2b(text.encode(), digest_size=12).hexdigest()}"


def _abridge_template(template: Json, *, finished: bool) -> None:
    if finished:
        template.clear()
        template["spec"] = {OMITTED: True}
        return
    _abridge_annotations(template)
    if dig(template, "spec", "volumes"):
        del template["spec"]["volumes"]
        template["spec"][OMITTED] = True
    for group in ("initContainers", "containers"):
        for container in dig(template, "spec", group) or ():
            for name in [name for name in container if name not in _KEPT_OF_CONTAINER]:
                container[OMITTED] = True
                del container[name]


def _abridge_annotations(obj: Json) -> None:
    """Kueue's annotations and ours stay whole, because the rules read them. No rule reads a user's script."""
    annotations = annotations_of(obj)
    for key, text in annotations.items():
        if "kueue" not in key or key == names.SCRIPT:
            annotations[key] = comparable(text)

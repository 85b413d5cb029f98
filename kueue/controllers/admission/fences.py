"""This module makes sure that a job is stopped before its quota goes to another.

A job that reads as suspended may still run. A request to resume it that got no reply can be committed late, or the
watch may not have reported it yet. Only a successful write to the job rules out both, because it changes the
resourceVersion on which that request is conditional. Suspending the job is such a write. If we have not made one, we
write an annotation for this purpose alone, which is rare.
"""

from kueue.jobs.adapter import Adapter
from kueue.lifecycle.actions import Edit, EditStatus, Later, Write
from kueue.lifecycle.workload import Workload
from kueue.objects import Json
from kueue.objects.meta import is_deleting
from kueue.objects.patches import merged

FENCE = "kueue-py.io/fenced-at-version"


class Fences:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        # These are the jobs that we have suspended, and have not tried to resume since.
        self._stopped: set[str] = set()

    def before(self, key: str, job: Json, step: Write | Later | None) -> Write | Later | None:
        """Return the step, or the fencing write that must come before it."""
        if _gives_up_admission(step) and key not in self._stopped and self._adapter.is_suspended(job):
            return Edit(job, merged(job, {"metadata": {"annotations": {FENCE: job["metadata"]["resourceVersion"]}}}))
        if isinstance(step, Edit) and step.before is job:
            self.forget(key)
        return step

    def after(self, key: str, job: Json, step: Write | Later | None) -> None:
        """Take note of a step that has succeeded."""
        if isinstance(step, Edit) and step.before is job and self._adapter.is_suspended(step.after):
            self._stopped.add(key)

    def forget(self, key: str) -> None:
        self._stopped.discard(key)


def _gives_up_admission(step: Write | Later | None) -> bool:
    """Return True if the step releases an admitted Workload's quota, or lets a deleted Workload go."""
    if not isinstance(step, Edit | EditStatus) or not (before := Workload(step.before)).admitted or before.finished:
        return False
    return is_deleting(step.before) if isinstance(step, Edit) else not Workload(step.after).admitted

"""Making sure that a job is stopped before its quota goes to another.

A job that reads as suspended may yet run: a start that got no verdict can still land, or the watch may not have told of
it. Only a write that has succeeded rules both out, since it moves the version that fences the start. Stopping a job is
such a write, so a further one is rare.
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
        self._stopped: set[str] = set()  # Jobs that we have written as suspended, and not tried to start since.

    def before(self, key: str, job: Json, step: Write | Later | None) -> Write | Later | None:
        """The step, or the write that must come first."""
        if _gives_up_admission(step) and key not in self._stopped and self._adapter.is_suspended(job):
            return Edit(job, merged(job, {"metadata": {"annotations": {FENCE: job["metadata"]["resourceVersion"]}}}))
        if isinstance(step, Edit) and step.before is job:
            self.forget(key)
        return step

    def after(self, key: str, job: Json, step: Write | Later | None) -> None:
        """For a step that has succeeded."""
        if isinstance(step, Edit) and step.before is job and self._adapter.is_suspended(step.after):
            self._stopped.add(key)

    def forget(self, key: str) -> None:
        self._stopped.discard(key)


def _gives_up_admission(step: Write | Later | None) -> bool:
    """By a release, or by letting a deleted Workload go."""
    if not isinstance(step, Edit | EditStatus) or not (before := Workload(step.before)).admitted or before.finished:
        return False
    return is_deleting(step.before) if isinstance(step, Edit) else not Workload(step.after).admitted

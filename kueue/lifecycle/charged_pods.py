"""This module finds the Pods that are charged to a Workload. No rule gives back quota that one of them still uses."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from kueue.lifecycle.pod import Pod
from kueue.lifecycle.slices import chain_of
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, controller_of, make_key


def charge_keys(workload: Workload) -> set[str]:
    """Return the keys that its Pods may refer to it by: its name, its first slice's name and its job's UID."""
    known_by = workload.metadata["name"], chain_of(workload), workload.job_uid
    return {make_key(workload.namespace, each) for each in known_by if each}


def belongs_to(pod: Pod, workload: Workload) -> bool:
    """A copy of a running job has the same annotations in its templates, but its Pods are not the original's."""
    job, controller = controller_of(workload.obj), pod.controller
    if job and controller and job["kind"] == controller["kind"] and job["uid"] != controller["uid"]:
        return False
    return not pod.charge_keys.isdisjoint(charge_keys(workload))


class ChargedPods:
    """Those of some Pods that are charged at one moment, including the ones that are stopping.

    A job may have thousands of Pods and most rules ask about none, so `read` is called only at the first question.
    """

    def __init__(self, read: Callable[[], Iterable[Json]], now: float) -> None:
        self._read = read
        self._now = now

    @cached_property
    def _pods(self) -> list[Pod]:
        return [pod for pod in map(Pod, self._read()) if pod.is_charged(self._now)]

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(pod.pod_set for pod in self._pods)

    def __iter__(self) -> Iterator[Pod]:
        return iter(self._pods)

    def __len__(self) -> int:
        return len(self._pods)

    def count(self, pod_set: str) -> int:
        return self._counts[pod_set]

    @property
    def running(self) -> list[Pod]:
        """These are the Pods that have not been deleted."""
        return [pod for pod in self._pods if not pod.is_deleted]

    @property
    def have_started(self) -> bool:
        """Whether there are running Pods, and none of them still waits for a node or for its containers."""
        running = self.running
        return bool(running) and all(pod.phase != "Pending" for pod in running)

    @property
    def stopping(self) -> list[Pod]:
        return [pod for pod in self._pods if pod.is_deleted]

    @property
    def stopped_by(self) -> float | None:
        """When the last of them should be gone. It is None unless there are some and all of them are stopping."""
        if self.running:
            return None
        # Past its grace period a Pod is probably on a dead node, and stays for as long as it is charged.
        times = ((pod.grace_period_end or 0, pod.stuck_at or 0) for pod in self._pods)
        return max((killed if self._now < killed else stuck for killed, stuck in times), default=None)


NO_PODS = ChargedPods(tuple, 0)

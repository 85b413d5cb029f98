"""This package connects jobs to Workloads. The names in `__all__` are the public adapter protocol, and the rest is
private.

An adapter (`adapter`, `kinds`) reads and edits the jobs of one kind. The rules (`rules`, `slices`, `children`, `pods`,
`multikueue`) look at a job and its Workload and return the next write. They do no I/O: the controllers make the write,
and ask again.
"""

from kueue.api.validation import FieldError
from kueue.jobs.adapter import Adapter, Outcome, PodSet, Ranks, Unreadable
from kueue.objects import Resource

__all__ = ["Adapter", "FieldError", "Outcome", "PodSet", "Ranks", "Resource", "Unreadable"]

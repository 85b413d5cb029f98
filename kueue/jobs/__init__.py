"""Job kinds. `Adapter`, `PodSet` and `Outcome` are public; the rest is private."""

from kueue.jobs.adapter import Adapter, Outcome, PodSet

__all__ = ["Adapter", "Outcome", "PodSet"]

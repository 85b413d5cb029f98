"""Job kinds. The names below are public; the rest is private."""

from kueue.api.validation import FieldError
from kueue.jobs.adapter import Adapter, Outcome, PodSet, Ranks, Unreadable
from kueue.objects import Resource

__all__ = ["Adapter", "FieldError", "Outcome", "PodSet", "Ranks", "Resource", "Unreadable"]

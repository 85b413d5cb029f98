"""This package checks the system's invariants from API objects alone. Tests and `kueue doctor` use it.

It shares no code with the scheduler, the cluster state or the lifecycle rules. If it did, a fault in their arithmetic
would be repeated here and go unnoticed.
"""

from kueue.audit.auditor import KINDS, Auditor
from kueue.audit.model import ManagerSettings, Violation
from kueue.audit.order import ByTime, ByVersion

__all__ = ["KINDS", "Auditor", "ByTime", "ByVersion", "ManagerSettings", "Violation"]

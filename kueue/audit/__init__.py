"""The invariants, checked on API objects alone.

Nothing here asks the engine, the picture or the rules: a fault in their arithmetic would hide itself.
"""

from kueue.audit.auditor import KINDS, Auditor
from kueue.audit.model import ManagerSettings, Violation
from kueue.audit.order import ByTime, ByVersion

__all__ = ["KINDS", "Auditor", "ByTime", "ByVersion", "ManagerSettings", "Violation"]

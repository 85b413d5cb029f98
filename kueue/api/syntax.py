"""This module holds Kubernetes' syntax for names and quantities, which the types and the validation share."""

import re

from kueue.quantity import Spelling

DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
DNS_SUBDOMAIN = rf"{DNS_LABEL}(\.{DNS_LABEL})*"
LABEL_NAME = r"([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]"
MAX_INT32 = 2**31 - 1

_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "False", "FALSE"), False
)


def storable_quantity(value: Spelling) -> str | int:
    """Return a quantity as a custom resource can hold it: a 64-bit integer, or a string with no space around it."""
    return value if isinstance(value, int) and -(2**63) <= value < 2**63 else str(value).strip()


def parse_int(text: str | None) -> int | None:
    """Parse a label or an annotation. Return None unless it is a whole number that fits the API's 32 bits."""
    if text is None or not re.fullmatch(r"[+-]?[0-9]{1,18}", text) or abs(int(text)) > MAX_INT32:
        return None
    return int(text)


def parse_bool(text: str | None) -> bool | None:
    """Parse a label or an annotation. Return None unless it is a spelling that Go's `strconv.ParseBool` accepts."""
    return _BOOLEANS.get(text or "")

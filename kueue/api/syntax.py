"""How Kubernetes spells names and quantities. The types and the validation both build on it."""

from kueue.quantity import Spelling

DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
DNS_SUBDOMAIN = rf"{DNS_LABEL}(\.{DNS_LABEL})*"
LABEL_NAME = r"([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]"


def storable_quantity(value: Spelling) -> str | int:
    """A quantity as a custom resource can hold it: a 64-bit integer, or a string with no space around it."""
    return value if isinstance(value, int) and -(2**63) <= value < 2**63 else str(value).strip()

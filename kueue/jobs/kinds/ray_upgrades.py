"""This module tells when KubeRay would replace a RayService's cluster.

KubeRay starts the new cluster beside the old one, and the service's Workload pays for only one of them.
"""

from typing import Any

from kueue import quantity
from kueue.objects import Json, dig

# KubeRay leaves these fields out when it compares a cluster's spec with its service's.
_CHANGED_IN_PLACE = (
    *("suspend", "upgradeStrategy", "replicas", "minReplicas", "maxReplicas", "scaleStrategy"),
    *("tolerations", "schedulingGates"),
)
_QUANTITY_MAPS = ("requests", "limits", "overhead")
_QUANTITIES = ("sizeLimit", "divisor")


def upgrades_side_by_side(service: Json) -> bool:
    return bool(dig(service, "spec", "upgradeStrategy", "type") != "None")


def needs_new_cluster(wanted: Json, present: Json) -> bool:
    """Both arguments are the specs of clusters."""
    return bool(_comparable(wanted) != _comparable(present))


def newest_cluster(service: Json) -> str | None:
    """Return the name of the cluster that the service will keep. KubeRay deletes its others in time."""
    pending, active = (
        dig(service, "status", f"{each}ServiceStatus", "rayClusterName") for each in ("pending", "active")
    )
    return pending or active or None


def _comparable(value: Any, is_quantity: bool = False) -> Any:
    """KubeRay's own writes add and drop empty fields and respell quantities, which changes nothing."""
    if isinstance(value, list):
        return [_comparable(each) for each in value]
    if isinstance(value, dict):
        fields = {
            name: _comparable(each, is_quantity or name in (*_QUANTITY_MAPS, *_QUANTITIES))
            for name, each in value.items()
            if name not in _CHANGED_IN_PLACE
        }
        return {name: each for name, each in fields.items() if each}
    try:
        return quantity.parse(value) if is_quantity else value
    except quantity.QuantityError:
        return value

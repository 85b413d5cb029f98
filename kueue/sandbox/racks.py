"""This module builds simulated GPU nodes in blocks and racks, as the topology example expects them."""

from collections.abc import Iterator
from itertools import product

from kueue.objects import Json
from kueue.sandbox.nodes import node

BLOCK = "example.com/block"
RACK = "example.com/rack"
GPU = "nvidia.com/gpu"

_CAPACITY = {"cpu": "96", "memory": "1Ti", "pods": "110", GPU: "8"}
_KEEP_OTHERS_OFF = ({"key": GPU, "effect": "NoSchedule"},)


def gpu_node(block: str, rack: int, slot: int) -> Json:
    labels = {"instance-type": "gpu", BLOCK: block, RACK: f"{block}{rack}"}
    return node(f"gpu-{block}{rack}-{slot}", labels, _KEEP_OTHERS_OFF, _CAPACITY)


def racks() -> Iterator[Json]:
    return (gpu_node(*place) for place in product("ab", (1, 2), (1, 2, 3, 4)))

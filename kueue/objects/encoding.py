"""This module encodes JSON that is to be kept in memory."""

from collections.abc import Callable
from typing import Any

import orjson


def dumps_to_keep(value: object, default: Callable[[Any], object] | None = None) -> bytes:
    """Return the JSON in a buffer of its own size. orjson's result takes at least 4 KiB, however short it is."""
    return bytes(memoryview(orjson.dumps(value, default=default)))

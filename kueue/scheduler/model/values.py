"""This module has a dataclass decorator for the values that are made with every decision."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

_T = TypeVar("_T")


@dataclass_transform(frozen_default=True)
def quick_value(cls: type[_T]) -> type[_T]:
    """Freeze a dataclass for the type checker alone. One that is really frozen takes several times as long to make."""
    return dataclass(slots=True, unsafe_hash=True)(cls)

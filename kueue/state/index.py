"""This module has a many-to-many index, whose members keep the order in which they were added."""

from collections.abc import Iterable, Set

_NONE: frozenset[str] = frozenset()


class Index:
    def __init__(self) -> None:
        self._members: dict[str, dict[str, None]] = {}

    def __getitem__(self, value: str) -> Set[str]:
        return self._members[value].keys() if value in self._members else _NONE

    def values(self) -> list[str]:
        return list(self._members)

    def move(self, member: str, old: Iterable[str], new: Iterable[str]) -> None:
        """Take a member out from under the `old` values and put it under the `new`. A value with no member is
        dropped.
        """
        for value in old:
            if (members := self._members.get(value)) is not None:
                members.pop(member, None)
                if not members:
                    del self._members[value]
        for value in new:
            self._members.setdefault(value, {})[member] = None
